/* Makes calls to S3, one for each line of the input with tabs between its words, and prints a line for each:
 * its status, and what it gave or its error. Byte N of a file that it writes or reads is N modulo 251.
 *
 *     drivers_storage_s3 MEMORY_BYTES < calls */
#include "storage/s3.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/runtime.h"
#include "storage/scratch.h"

enum {
    MOST_WORDS = 2048,
    MOST_WRITERS = 64,
    STEP_BYTES = 251 * 1000
};

static size_t peak_bytes;

static size_t number(const char *text)
{
    return strtoull(text, NULL, 10);
}

/* "write SIZE URI...", all at once. "abandon" leaves out the finish. */
static tarn_status write_files(tarn_storage *s3, char **words, size_t count, tarn_error *err)
{
    static uint8_t step[STEP_BYTES];
    tarn_writer *writers[MOST_WRITERS] = {0};
    size_t size = number(words[1]), files = TARN_MIN(count - 2, MOST_WRITERS);
    tarn_status rc = TARN_OK;
    for (size_t i = 0; i < sizeof step; i++)
        step[i] = (uint8_t)(i % 251);
    for (size_t i = 0; rc == TARN_OK && i < files; i++)
        rc = tarn_storage_begin(s3, words[2 + i], &writers[i], err);
    for (size_t at = 0; at < size; at += sizeof step)
        for (size_t i = 0; rc == TARN_OK && i < files; i++) {
            rc = tarn_writer_write(writers[i], tarn_bytes_over(step, TARN_MIN(sizeof step, size - at)), err);
            peak_bytes = TARN_MAX(peak_bytes, tarn_memory_used());
        }
    for (size_t i = 0; i < files; i++) {
        if (rc == TARN_OK && strcmp(words[0], "write") == 0)
            rc = tarn_writer_finish(writers[i], err);
        tarn_writer_close(writers[i]);
    }
    return rc;
}

/* "read URI OFFSET SIZE OFFSET SIZE..." */
static tarn_status read_ranges(tarn_storage *s3, char **words, size_t count, tarn_buf *out, tarn_error *err)
{
    static tarn_range ranges[MOST_WORDS / 2];
    tarn_reader *reader = NULL;
    size_t range_count = (count - 2) / 2, wrong = 0;
    for (size_t i = 0; i < range_count; i++) {
        size_t size = number(words[3 + 2 * i]);
        ranges[i] = (tarn_range){number(words[2 + 2 * i]), size, tarn_alloc(size, 1)};
    }
    tarn_status rc = tarn_storage_open(s3, words[1], &reader, err);
    if (rc == TARN_OK)
        rc = tarn_reader_read(reader, ranges, range_count, err);
    for (size_t i = 0; i < range_count; i++) {
        for (size_t at = 0; at < ranges[i].size; at++)
            wrong += ((uint8_t *)ranges[i].into)[at] != (ranges[i].offset + at) % 251;
        tarn_free(ranges[i].into);
    }
    if (rc == TARN_OK)
        tarn_buf_printf(out, "%zu bytes, %zu wrong", (size_t)reader->size, wrong);
    tarn_reader_close(reader);
    return rc;
}

static tarn_status print_entry(void *out, const tarn_storage_entry *entry, tarn_error *err)
{
    return tarn_allocated(tarn_buf_printf(out, "%s%s\t", entry->name, entry->is_folder ? "/" : ""), err);
}

static tarn_status renew(void *context, tarn_strings *out, tarn_error *err)
{
    const char *settings[] = {"s3.access-key-id", "renewed", "s3.secret-access-key", "renewed-secret"};
    (void)context, (void)err;
    for (size_t i = 0; i < TARN_COUNT(settings); i++)
        TARN_ASSERT(tarn_strings_add(out, tarn_bytes_of(settings[i])));
    return TARN_OK;
}

static tarn_status call(tarn_storage *s3, char **words, size_t count, tarn_buf *out, tarn_error *err)
{
    tarn_bytes verb = tarn_bytes_of(words[0]);
    if (tarn_bytes_is(verb, "peak"))
        return tarn_allocated(tarn_buf_printf(out, "%zu", peak_bytes), err);
    TARN_ASSERT(count >= 2);
    if (tarn_bytes_is(verb, "write") || tarn_bytes_is(verb, "abandon"))
        return write_files(s3, words, count, err);
    if (tarn_bytes_is(verb, "read"))
        return read_ranges(s3, words, count, out, err);
    if (tarn_bytes_is(verb, "get"))
        return tarn_storage_get(s3, words[1], out, err);
    if (tarn_bytes_is(verb, "list"))
        return tarn_storage_list(s3, words[1], print_entry, out, err);
    if (tarn_bytes_is(verb, "remove"))
        return tarn_storage_remove_all(s3, (const char *const *)words + 1, count - 1, err);
    TARN_ASSERT(count >= 3);
    if (tarn_bytes_is(verb, "create"))
        return tarn_storage_create(s3, words[1], tarn_bytes_of(words[2]), err);
    if (tarn_bytes_is(verb, "copy"))
        return tarn_storage_copy(s3, words[1], words[2], err);
    TARN_ASSERT(tarn_bytes_is(verb, "grant"));
    const tarn_strings settings = {words + 2, count - 2, 0};
    return tarn_s3_storage_grant(s3, &(tarn_s3_grant){words[1], &settings, .refresh = renew}, err);
}

int main(int argc, char **argv)
{
    static const char *const statuses[TARN_COMMIT_UNKNOWN + 1] = {
        [TARN_OK] = "ok",
        [TARN_NOT_FOUND] = "not-found",
        [TARN_EXISTS] = "exists",
        [TARN_COMMIT_UNKNOWN] = "unknown",
    };
    static char line[1 << 20], *words[MOST_WORDS];
    tarn_storage *s3 = NULL;
    tarn_error err;
    TARN_ASSERT(argc == 2 && tarn_scratch_choose(NULL, &err) == TARN_OK);
    tarn_runtime_limit(0, number(argv[1]));
    while (fgets(line, sizeof line, stdin)) {
        size_t count = 0;
        for (char *rest = line, *word; count < MOST_WORDS && (word = strsep(&rest, "\t\n")) && rest;)
            words[count++] = word;
        TARN_ASSERT(count > 0);
        tarn_buf out = {0};
        tarn_status rc = s3 ? TARN_OK : tarn_s3_storage_new(&s3, &err);
        if (rc == TARN_OK)
            rc = call(s3, words, count, &out, &err);
        const char *text = rc == TARN_OK ? tarn_buf_string(&out) : err.message;
        printf("%s%s%s\n", statuses[rc] ? statuses[rc] : "failed", text[0] ? ": " : "", text);
        fflush(stdout);
        tarn_buf_dispose(&out);
    }
    tarn_storage_free(s3);
    return EXIT_SUCCESS;
}
