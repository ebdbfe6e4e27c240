#include "api/maintain_text.h"

#include <inttypes.h>

#include "catalog/json.h"

static void put_count(int64_t count, const char *noun, tarn_buf *out)
{
    tarn_buf_printf(out, "%" PRId64 " %s%s", count, noun, count == 1 ? "" : "s");
}

/* A name may hold anything, and a line of the list must stay one line. */
static void put_name(const json_t *item, tarn_buf *out)
{
    for (const char *at = json_string_value(json_is_string(item) ? item : json_object_get(item, "path")); *at;
         at++)
        tarn_buf_byte(out, (uint8_t)*at < ' ' ? '?' : (uint8_t)*at);
}

static void put_list(const char *verb, const json_t *items, tarn_buf *out)
{
    for (size_t i = 0; i < json_array_size(items); i++) {
        tarn_buf_printf(out, "would %s ", verb);
        put_name(json_array_get(items, i), out);
        tarn_buf_byte(out, '\n');
    }
}

static void put_compaction(const json_t *done, bool is_dry_run, tarn_buf *out)
{
    int64_t data_files = tarn_json_integer(done, "data_files_removed", 0);
    int64_t change_files = tarn_json_integer(done, "change_files_removed", 0);
    if (data_files + change_files == 0)
        return;
    tarn_buf_text(out, is_dry_run ? "would compact " : "compacted ");
    put_count(data_files, "data file", out);
    tarn_buf_text(out, " and ");
    put_count(change_files, "change file", out);
    if (!is_dry_run)
        tarn_buf_printf(out, " into %" PRId64 " and %" PRId64, tarn_json_integer(done, "data_files_added", 0),
                        tarn_json_integer(done, "change_files_added", 0));
    tarn_buf_byte(out, '\n');
}

static void put_expiry(const json_t *report, bool is_dry_run, tarn_buf *out)
{
    size_t snapshots = json_array_size(json_object_get(report, "expired_snapshots"));
    size_t refs = json_array_size(json_object_get(report, "expired_refs"));
    if (snapshots + refs == 0)
        return;
    tarn_buf_text(out, is_dry_run ? "would expire " : "expired ");
    put_count((int64_t)snapshots, "snapshot", out);
    if (refs > 0)
        tarn_buf_printf(out, " and %zu %s", refs, refs == 1 ? "tag or branch" : "tags or branches");
    tarn_buf_byte(out, '\n');
}

/* One line for each value that the files have under `key`, in the order in which they first come. */
static void put_groups(const json_t *files, const char *key, const char *verb, tarn_buf *out)
{
    json_t *seen = json_object();
    for (size_t first = 0; first < json_array_size(files); first++) {
        const char *value = tarn_json_member_text(json_array_get(files, first), key);
        size_t count = 0;
        if (json_object_get(seen, value) ||
            (out->failed |= json_object_set_new(seen, value, json_true()) != 0))
            continue;
        for (size_t i = first; i < json_array_size(files); i++)
            count += tarn_json_member_is(json_array_get(files, i), key, value);
        if (verb) {
            tarn_buf_printf(out, "%s %zu %s file%s\n", verb, count, value, count == 1 ? "" : "s");
            continue;
        }
        tarn_buf_text(out, "kept ");
        if (count == 1)
            put_name(json_array_get(files, first), out);
        else
            tarn_buf_printf(out, "%zu files", count);
        tarn_buf_printf(out, ": %s\n", value);
    }
    json_decref(seen);
}

void tarn_maintain_text(const json_t *report, bool has_succeeded, tarn_buf *out)
{
    bool is_dry_run = json_is_true(json_object_get(report, "dry_run"));
    if (is_dry_run) {
        put_list("rewrite", json_object_get(report, "rewritten"), out);
        put_list("expire the tag or branch", json_object_get(report, "expired_refs"), out);
        put_list("expire snapshot", json_object_get(report, "expired_snapshots"), out);
        put_list("remove", json_object_get(report, "removed"), out);
    }
    put_compaction(json_object_get(report, "compaction"), is_dry_run, out);
    put_expiry(report, is_dry_run, out);
    put_groups(json_object_get(report, "removed"), "kind", is_dry_run ? "would remove" : "removed", out);
    if (out->size == 0 && has_succeeded)
        tarn_buf_printf(out, "nothing to do for %s\n", tarn_json_member_text(report, "table"));
    put_groups(json_object_get(report, "kept"), "reason", NULL, out);
}
