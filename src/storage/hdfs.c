/* A file that must appear whole is written under a hidden name, and then renamed, which is atomic. */
#include "storage/hdfs.h"

#include <inttypes.h>

#include "base/map.h"
#include "storage/hdfs_file.h"
#include "storage/uri.h"

typedef struct hdfs_storage {
    tarn_storage base;
    tarn_hdfs_client *client;
} hdfs_storage;

static tarn_hdfs_client *client_of(tarn_storage *self)
{
    return ((hdfs_storage *)self)->client;
}

static tarn_status hdfs_get(tarn_storage *self, const char *uri, tarn_buf *out, tarn_error *err)
{
    tarn_hdfs_call call = {"read", "GET", uri, "OPEN", .moves_data = true};
    tarn_status rc = tarn_hdfs_send(client_of(self), &call, err);
    if (rc == TARN_OK && out->size == 0 && call.response.body.size > 0)
        TARN_SWAP(tarn_buf, *out, call.response.body);
    else if (rc == TARN_OK)
        rc = tarn_allocated(tarn_buf_add(out, tarn_buf_bytes(&call.response.body)), err);
    tarn_http_response_dispose(&call.response);
    return rc;
}

static tarn_status hdfs_open(tarn_storage *self, const char *uri, tarn_reader **out, tarn_error *err)
{
    return tarn_hdfs_reader_new(client_of(self), uri, out, err);
}

static tarn_status hdfs_begin(tarn_storage *self, const char *uri, tarn_writer **out, tarn_error *err)
{
    return tarn_hdfs_writer_new(client_of(self), uri, out, err);
}

/* The draft is gone, so a rename whose answer was lost has moved it, unless somebody has removed it. */
static tarn_status confirm(tarn_storage *self, const char *uri, tarn_bytes data, tarn_error *err)
{
    tarn_buf stored = {0};
    bool is_ours =
        hdfs_get(self, uri, &stored, err) == TARN_OK && tarn_bytes_equal(tarn_buf_bytes(&stored), data);
    tarn_buf_dispose(&stored);
    return is_ours ? TARN_OK : tarn_fail(err, TARN_COMMIT_UNKNOWN, "cannot tell whether %s was written", uri);
}

/* A rename is safe to repeat, since only one try can find the draft. */
static tarn_status rename_draft(tarn_storage *self, const char *draft, const char *uri, tarn_bytes data,
                                bool replaces, tarn_error *err)
{
    tarn_buf query = {0};
    tarn_buf_printf(&query, "RENAME&renameoptions=%s&destination=", replaces ? "OVERWRITE" : "NONE");
    tarn_http_escape(&query, tarn_bytes_of(tarn_uri_split(uri).path), "/");
    tarn_hdfs_call call = {"rename", "PUT", draft, .query = tarn_buf_string(&query)};
    tarn_status rc = query.failed ? tarn_nomem(err) : tarn_hdfs_send(client_of(self), &call, err);
    /* A gateway that ignores the options says only that it failed. */
    if (rc == TARN_OK && strstr(tarn_buf_string(&call.response.body), "false") &&
        (rc = tarn_hdfs_size(client_of(self), draft, &(uint64_t){0}, err)) == TARN_OK)
        rc = TARN_EXISTS;
    tarn_http_response_dispose(&call.response);
    tarn_buf_dispose(&query);
    if (rc == TARN_EXISTS && replaces)
        return tarn_fail(err, TARN_IO, "cannot replace %s: the server does not rename over a file", uri);
    if (rc == TARN_EXISTS)
        return tarn_fail(err, TARN_EXISTS, "%s exists", uri);
    if (rc == TARN_NOT_FOUND) /* A gateway may have repeated even one whose answer came at the first try. */
        return replaces && call.is_in_doubt ? TARN_OK : confirm(self, uri, data, err);
    return rc == TARN_OK ? TARN_OK : (err->status = call.is_in_doubt ? TARN_COMMIT_UNKNOWN : TARN_IO);
}

static tarn_status publish(tarn_storage *self, const char *uri, tarn_bytes data, bool replaces,
                           tarn_error *err)
{
    uint64_t unique;
    tarn_random(&unique, sizeof unique);
    const char *slash = strrchr(tarn_uri_split(uri).path, '/');
    if (!slash)
        return tarn_fail(err, TARN_MISUSE, "%s names no file", uri);
    char *draft = tarn_sprintf("%.*s/.%016" PRIx64 ".tmp", (int)(slash - uri), uri, unique);
    if (!draft)
        return tarn_nomem(err);
    tarn_status rc = tarn_hdfs_put(client_of(self), draft, data, err);
    if (rc == TARN_OK)
        rc = rename_draft(self, draft, uri, data, replaces, err);
    if (rc != TARN_OK)
        tarn_hdfs_discard(client_of(self), draft);
    tarn_free(draft);
    return rc;
}

static tarn_status hdfs_create(tarn_storage *self, const char *uri, tarn_bytes data, tarn_error *err)
{
    return publish(self, uri, data, false, err);
}

static tarn_status hdfs_replace(tarn_storage *self, const char *uri, tarn_bytes data, tarn_error *err)
{
    return publish(self, uri, data, true, err);
}

static tarn_status hdfs_remove(tarn_storage *self, const char *uri, tarn_error *err)
{
    return tarn_hdfs_remove(client_of(self), uri, err);
}

static tarn_status hdfs_make_folder(tarn_storage *self, const char *uri, tarn_error *err)
{
    return tarn_hdfs_ask(client_of(self), (tarn_hdfs_call){"make the folder", "PUT", uri, .query = "MKDIRS"},
                         NULL, err);
}

typedef struct listing {
    tarn_entry_fn visit;
    void *context;
    tarn_buf query;   /* For the next page. */
    tarn_map visited; /* The names of earlier pages, which a later one may repeat. */
} listing;

/* A NameNode decodes a % in startAfter twice, and would skip or repeat files. So the rest then comes whole.
 */
static tarn_status go_on_after(listing *self, const char *name, tarn_error *err)
{
    tarn_buf_clear(&self->query);
    if (strchr(name, '%')) {
        tarn_buf_text(&self->query, "LISTSTATUS");
    } else {
        tarn_buf_text(&self->query, "LISTSTATUS_BATCH&startAfter=");
        tarn_http_escape(&self->query, tarn_bytes_of(name), "");
    }
    return tarn_allocated(tarn_map_put(&self->visited, tarn_bytes_of(name), 0) && !self->query.failed, err);
}

static tarn_status visit_page(listing *self, const char *uri, const json_t *page, bool has_more,
                              tarn_error *err)
{
    const json_t *files = json_object_get(json_object_get(page, "FileStatuses"), "FileStatus");
    tarn_status rc = TARN_OK;
    if (!json_is_array(files))
        return tarn_fail(err, TARN_IO, "cannot list %s: the answer is not WebHDFS's", uri);
    tarn_buf_clear(&self->query);
    tarn_buf_text(&self->query, "LISTSTATUS"); /* If this page brings nothing new. */
    for (size_t i = 0; rc == TARN_OK && i < json_array_size(files); i++) {
        const json_t *file = json_array_get(files, i);
        const char *type = json_string_value(json_object_get(file, "type"));
        const tarn_storage_entry entry = {
            .name = json_string_value(json_object_get(file, "pathSuffix")),
            .is_folder = type && strcmp(type, "DIRECTORY") == 0,
            .size = (uint64_t)json_integer_value(json_object_get(file, "length")),
            .modified_ms = json_integer_value(json_object_get(file, "modificationTime"))};
        if (!entry.name || !entry.name[0]) /* The listing of a file is the file, with no name. */
            continue;
        if (tarn_map_get(&self->visited, tarn_bytes_of(entry.name), &(size_t){0}))
            continue;
        if ((rc = self->visit(self->context, &entry, err)) == TARN_OK && has_more)
            rc = go_on_after(self, entry.name, err);
    }
    return rc == TARN_OK ? tarn_buf_status(&self->query, err) : rc;
}

static tarn_status hdfs_list(tarn_storage *storage, const char *uri, tarn_entry_fn visit, void *context,
                             tarn_error *err)
{
    listing self = {.visit = visit, .context = context};
    tarn_hdfs_call call = {"list", "GET", uri, .query = "LISTSTATUS_BATCH"};
    tarn_status rc = TARN_OK;
    for (bool has_more = true; rc == TARN_OK && has_more; call.query = tarn_buf_string(&self.query)) {
        json_t *answer = NULL;
        rc = tarn_hdfs_ask(client_of(storage), call, &answer, err);
        if (rc == TARN_UNSUPPORTED && self.query.size == 0) { /* Hadoop has had pages since 2.8. */
            call.query = "LISTSTATUS";
            rc = tarn_hdfs_ask(client_of(storage), call, &answer, err);
        }
        const json_t *batch = json_object_get(answer, "DirectoryListing");
        has_more = json_integer_value(json_object_get(batch, "remainingEntries")) > 0;
        if (rc == TARN_OK)
            rc = visit_page(&self, uri, batch ? json_object_get(batch, "partialListing") : answer, has_more,
                            err);
        else if (rc == TARN_NOT_FOUND)
            rc = TARN_OK;
        json_decref(answer);
    }
    tarn_buf_dispose(&self.query);
    tarn_map_dispose(&self.visited);
    return rc;
}

static bool hdfs_is_same(tarn_storage *self, const char *uri, const char *other)
{
    return strcmp(tarn_uri_split(uri).path, tarn_uri_split(other).path) == 0 &&
           tarn_hdfs_is_same_cluster(client_of(self), uri, other);
}

static void hdfs_destroy(tarn_storage *self)
{
    tarn_hdfs_client_free(client_of(self));
    tarn_free(self);
}

tarn_status tarn_hdfs_storage_new(tarn_storage **out, tarn_error *err)
{
    static const tarn_storage_ops ops = {
        .get = hdfs_get,
        .open = hdfs_open,
        .begin = hdfs_begin,
        .create = hdfs_create,
        .replace = hdfs_replace,
        .remove = hdfs_remove,
        .remove_durably = hdfs_remove,
        .list = hdfs_list,
        .destroy = hdfs_destroy,
        .is_same = hdfs_is_same,
        .make_folder = hdfs_make_folder,
    };
    hdfs_storage *self = tarn_alloc(1, sizeof *self);
    tarn_status rc = self ? tarn_hdfs_client_new(&self->client, err) : tarn_nomem(err);
    *out = NULL;
    if (rc != TARN_OK) {
        tarn_free(self);
        return rc;
    }
    self->base.ops = &ops;
    *out = &self->base;
    return TARN_OK;
}
