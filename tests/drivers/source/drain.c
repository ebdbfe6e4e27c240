/* Reads a source and prints what it delivers, one line of fields with tabs between for each thing:
 *
 *     stream   ID NAME PARTITION OFFSET          when it appears
 *     message  PLACE KEY VALUE [HEADER VALUE]... bytes in hexadecimal, and "-" for none
 *     position ID PARTITION OFFSET               at the end, for each stream
 *     total    MESSAGES LAG
 *
 * Usage: drain [-e] [-l] [-a] [-q] [-g GROUP] [-X KEY=VALUE] [-m PARTITION:OFFSET:ID] [-n COUNT] [-w] FROM
 *
 * -e until the end, -l start at the latest, -a acknowledge at the end, -q no messages, -m a position of the
 * mark, -n stop after so many messages, -w wait for a line on standard input before reading. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/runtime.h"
#include "source/open.h"

enum {
    MAX_MARKS = 16
};

typedef struct drain {
    tarn_source_options options;
    tarn_streams streams;
    tarn_strings settings;
    tarn_position marks[MAX_MARKS];
    size_t limit, total, streams_shown;
    bool acknowledge, quiet, wait;
} drain;

static void print_warning(void *context, const char *line)
{
    (void)context;
    fprintf(stderr, "warning: %s\n", line);
}

static void print_bytes(tarn_bytes bytes)
{
    fputs(bytes.data ? "\t" : "\t-", stdout);
    for (size_t i = 0; bytes.data && i < bytes.size; i++)
        printf("%02x", bytes.data[i]);
}

static tarn_status print_header(void *context, const char *name, tarn_bytes value, tarn_error *err)
{
    (void)context, (void)err;
    print_bytes(tarn_bytes_of(name));
    print_bytes(value);
    return TARN_OK;
}

static tarn_status print_message(const tarn_stream *stream, const tarn_message *message, tarn_error *err)
{
    char place[512];
    tarn_stream_locate(stream, message, place, sizeof place);
    printf("message\t%s", place);
    print_bytes(message->key);
    print_bytes(message->value);
    tarn_status rc = tarn_stream_headers(stream, message, print_header, NULL, err);
    putchar('\n');
    return rc;
}

static void print_new_streams(drain *run)
{
    while (run->streams_shown < run->streams.count) {
        const tarn_stream *stream = run->streams.items[run->streams_shown++];
        printf("stream\t%s\t%s\t%" PRId32 "\t%" PRId64 "\n", stream->id, stream->name, stream->partition,
               stream->next_offset);
    }
    fflush(stdout);
}

static tarn_status read_all(drain *run, tarn_source *source, tarn_error *err)
{
    tarn_delivery delivery = {0};
    tarn_status rc = TARN_OK;

    print_new_streams(run);
    if (run->wait)
        getchar();
    while (rc == TARN_OK && !delivery.ended && run->total < run->limit) {
        const tarn_poll poll = {run->limit - run->total, 8 << 20, .timeout_ms = 100};
        rc = tarn_source_poll(source, &poll, &delivery, err);
        print_new_streams(run);
        TARN_ASSERT(run->streams.items || delivery.count == 0);
        for (size_t i = 0; rc == TARN_OK && !run->quiet && i < delivery.count; i++)
            rc = print_message(run->streams.items[delivery.messages[i].stream], &delivery.messages[i], err);
        run->total += delivery.count;
    }
    for (size_t i = 0; rc == TARN_OK && i < run->streams.count; i++) {
        tarn_position at;
        rc = tarn_stream_position(run->streams.items[i], &at, err);
        printf("position\t%s\t%" PRId32 "\t%" PRId64 "\n", at.source_id, at.partition, at.offset);
    }
    if (rc == TARN_OK && run->acknowledge)
        tarn_source_acknowledge(source);
    printf("total\t%zu\t%" PRId64 "\n", run->total, tarn_source_lag(source));
    return rc;
}

static bool add_mark(drain *run, char *text)
{
    if (run->options.mark_count == MAX_MARKS)
        return false;
    tarn_position *mark = &run->marks[run->options.mark_count++];
    mark->partition = (int32_t)strtol(text, &text, 10);
    if (*text != ':')
        return false;
    mark->offset = strtoll(text + 1, &text, 10);
    mark->source_id = text + 1;
    return *text == ':';
}

static bool parse(drain *run, int count, char **arguments)
{
    for (int flag; (flag = getopt(count, arguments, "elaqwg:X:m:n:")) != -1;) {
        run->options.until_end |= flag == 'e';
        run->options.start_latest |= flag == 'l';
        run->acknowledge |= flag == 'a';
        run->quiet |= flag == 'q';
        run->wait |= flag == 'w';
        if (flag == 'g')
            run->options.group = optarg;
        if (flag == 'n')
            run->limit = strtoull(optarg, NULL, 10);
        if (flag == '?' || (flag == 'm' && !add_mark(run, optarg)) ||
            (flag == 'X' && !tarn_strings_add(&run->settings, tarn_bytes_of(optarg))))
            return false;
    }
    return optind == count - 1;
}

int main(int count, char **arguments)
{
    drain run = {.limit = SIZE_MAX};
    tarn_source *source = NULL;
    tarn_error err = {0};

    run.options = (tarn_source_options){.streams = &run.streams,
                                        .warnings = {print_warning, NULL},
                                        .group = "drain",
                                        .kafka_settings = &run.settings,
                                        .mark = run.marks,
                                        .memory_bytes = tarn_memory_limit() / 4};
    tarn_status rc = parse(&run, count, arguments)
                         ? tarn_source_open(arguments[optind], &run.options, &source, &err)
                         : tarn_fail(&err, TARN_MISUSE, "wrong arguments");
    if (rc == TARN_OK)
        rc = read_all(&run, source, &err);
    if (rc != TARN_OK)
        fprintf(stderr, "error: %s\n", err.message);
    tarn_source_free(source);
    tarn_streams_dispose(&run.streams);
    tarn_strings_dispose(&run.settings);
    return rc == TARN_OK ? 0 : rc == TARN_MISUSE ? 2 : 1;
}
