#include "api/group.h"

#include <inttypes.h>

#include "api/home.h"
#include "base/hash.h"
#include "storage/uri.h"

static void add_part(tarn_buf *identity, const char *label, const char *text)
{
    tarn_buf_printf(identity, "%s=%s", label, text);
    tarn_buf_byte(identity, '\0');
}

/* Adds each distinct glob, in byte order. */
static void add_globs(tarn_buf *identity, const char *label, const tarn_strings *globs)
{
    for (const char *previous = "";;) {
        const char *next = NULL;
        for (size_t i = 0; i < globs->count; i++)
            if (strcmp(globs->items[i], previous) > 0 && (!next || strcmp(globs->items[i], next) < 0))
                next = globs->items[i];
        if (!next)
            return;
        add_part(identity, label, next);
        previous = next;
    }
}

const char *tarn_default_group(tarn_request *request, const char *decode)
{
    tarn_buf identity = {0}, name = {0};
    const char *warehouse = request->backend.uri;
    tarn_uri parts = tarn_uri_split(warehouse);
    /* s3:// and s3a:// are one warehouse, and so one pipeline. */
    if (!tarn_home_is_in_catalog(&request->backend))
        add_part(&identity, "warehouse",
                 parts.kind == TARN_URI_S3 ? warehouse + parts.scheme.size : warehouse);
    if (request->backend.choice.identity)
        add_part(&identity, "catalog", request->backend.choice.identity);
    add_part(&identity, "format", request->backend.format->name);
    add_part(&identity, "decode", decode);
    if (request->ingest.table)
        add_part(&identity, "table", request->ingest.table->text);
    add_globs(&identity, "include", &request->ingest.include);
    add_globs(&identity, "exclude", &request->ingest.exclude);

    bool ok =
        !identity.failed && tarn_buf_printf(&name, "tarn-%016" PRIx64, tarn_hash(tarn_buf_bytes(&identity)));
    const char *group = ok ? tarn_arena_copy(&request->arena, tarn_buf_bytes(&name)) : NULL;
    tarn_buf_dispose(&identity);
    tarn_buf_dispose(&name);
    return group;
}
