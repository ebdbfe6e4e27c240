/* A cmocka fixture for sources: a path in an empty folder, and a record of what was read from it. */
#pragma once

#include <stdio.h>
#include <unistd.h>

#include "base/runtime.h"
#include "source/open.h"
#include "support/test.h"

typedef struct reading {
    char *folder, *path;
    tarn_streams streams;
    tarn_source_options options;
    tarn_source *source;
    tarn_buf messages, warnings; /* Each with a bar after it. */
    char last_place[512];
    bool ended;
} reading;

static inline void note_warning(void *context, const char *line)
{
    tarn_buf_printf(context, "%s|", line);
}

static inline int reading_setup(void **state)
{
    const char *temporary = getenv("TMPDIR");
    reading *run = tarn_alloc(1, sizeof *run);
    require(run);
    run->folder = tarn_sprintf("%s/tarn-test-XXXXXX", temporary ? temporary : "/tmp");
    require(run->folder && mkdtemp(run->folder) && (run->path = tarn_sprintf("%s/input", run->folder)));
    run->options =
        (tarn_source_options){.streams = &run->streams, .warnings = {note_warning, &run->warnings}};
    *state = run;
    return 0;
}

static inline void reading_close(reading *run)
{
    tarn_source_free(run->source);
    run->source = NULL;
    run->ended = false;
    tarn_streams_dispose(&run->streams);
    tarn_buf_dispose(&run->messages);
    tarn_buf_dispose(&run->warnings);
}

static inline int reading_teardown(void **state)
{
    reading *run = *state;
    reading_close(run);
    unlink(run->path);
    int failed = rmdir(run->folder);
    tarn_free(run->path);
    tarn_free(run->folder);
    tarn_free(run);
    return failed;
}

#define reading_test(test) cmocka_unit_test_setup_teardown(test, reading_setup, reading_teardown)

/* Starts a new run over the path. */
static inline void reading_open(reading *run)
{
    reading_close(run);
    assert_ok(tarn_source_open(run->path, &run->options, &run->source, &err));
}

static inline tarn_status reading_poll(reading *run, tarn_poll poll, tarn_error *err)
{
    tarn_delivery delivery;
    tarn_status rc = tarn_source_poll(run->source, &poll, &delivery, err);
    assert_true(delivery.count <= poll.max_messages);
    for (size_t i = 0; i < delivery.count; i++) {
        tarn_buf_add(&run->messages, delivery.messages[i].value);
        tarn_buf_byte(&run->messages, '|');
    }
    if (delivery.count > 0)
        tarn_stream_locate(run->streams.items[0], &delivery.messages[delivery.count - 1], run->last_place,
                           sizeof run->last_place);
    run->ended = delivery.ended;
    return rc;
}

static inline tarn_status reading_finish(reading *run, tarn_poll poll, tarn_error *err)
{
    tarn_status rc = TARN_OK;
    while (rc == TARN_OK && !run->ended)
        rc = reading_poll(run, poll, err);
    return rc;
}

static inline void assert_holds(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("\"%s\" lacks \"%s\"", text, part);
}
