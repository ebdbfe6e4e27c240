#include "storage/router.h"

#include <pthread.h>

#include "base/runtime.h"
#include "storage/hdfs.h"
#include "storage/local.h"
#include "storage/uri.h"

typedef struct router {
    tarn_storage base;
    pthread_mutex_t lock;
    tarn_storage *backends[TARN_URI_OTHER];
} router;

/* NULL after a failure. */
static tarn_storage *route(tarn_storage *storage, const char *uri, tarn_error *err)
{
    static tarn_status (*const makers[TARN_URI_OTHER + 1])(tarn_storage **, tarn_error *) = {
        [TARN_URI_LOCAL] = tarn_local_storage_new,
        [TARN_URI_S3] = tarn_s3_storage_new,
        [TARN_URI_HDFS] = tarn_hdfs_storage_new,
    };
    router *self = (router *)storage;
    tarn_uri parts = tarn_uri_split(uri);
    if (!makers[parts.kind]) {
        tarn_error_set(err, TARN_UNSUPPORTED, "%.*s:// storage is not supported", TARN_SHOW(parts.scheme));
        return NULL;
    }
    pthread_mutex_lock(&self->lock);
    tarn_storage *backend = self->backends[parts.kind];
    if (!backend && makers[parts.kind](&backend, err) != TARN_OK)
        backend = NULL;
    self->backends[parts.kind] = backend;
    pthread_mutex_unlock(&self->lock);
    return backend;
}

static tarn_status router_get(tarn_storage *self, const char *uri, tarn_buf *out, tarn_error *err)
{
    return (self = route(self, uri, err)) ? tarn_storage_get(self, uri, out, err) : tarn_error_status(err);
}

static tarn_status router_open(tarn_storage *self, const char *uri, tarn_reader **out, tarn_error *err)
{
    return (self = route(self, uri, err)) ? tarn_storage_open(self, uri, out, err) : tarn_error_status(err);
}

static tarn_status router_begin(tarn_storage *self, const char *uri, tarn_writer **out, tarn_error *err)
{
    return (self = route(self, uri, err)) ? tarn_storage_begin(self, uri, out, err) : tarn_error_status(err);
}

static tarn_status router_create(tarn_storage *self, const char *uri, tarn_bytes data, tarn_error *err)
{
    return (self = route(self, uri, err)) ? tarn_storage_create(self, uri, data, err)
                                          : tarn_error_status(err);
}

static tarn_status router_replace(tarn_storage *self, const char *uri, tarn_bytes data, tarn_error *err)
{
    return (self = route(self, uri, err)) ? tarn_storage_replace(self, uri, data, err)
                                          : tarn_error_status(err);
}

static tarn_status router_remove(tarn_storage *self, const char *uri, tarn_error *err)
{
    return (self = route(self, uri, err)) ? tarn_storage_remove(self, uri, err) : tarn_error_status(err);
}

static tarn_status router_remove_durably(tarn_storage *self, const char *uri, tarn_error *err)
{
    return (self = route(self, uri, err)) ? tarn_storage_remove_durably(self, uri, err)
                                          : tarn_error_status(err);
}

static tarn_status router_remove_all(tarn_storage *self, const char *const *uris, size_t count,
                                     tarn_error *err)
{
    tarn_status rc = TARN_OK;
    for (size_t first = 0, end = 0; rc == TARN_OK && first < count; first = end) {
        while (end < count && tarn_uri_split(uris[end]).kind == tarn_uri_split(uris[first]).kind)
            end++;
        tarn_storage *backend = route(self, uris[first], err);
        rc = backend ? tarn_storage_remove_all(backend, uris + first, end - first, err)
                     : tarn_error_status(err);
    }
    return rc;
}

static tarn_status router_lock(tarn_storage *self, const char *uri, tarn_lock **out, tarn_error *err)
{
    return (self = route(self, uri, err)) ? tarn_storage_lock(self, uri, out, err) : tarn_error_status(err);
}

static tarn_status router_list(tarn_storage *self, const char *uri, tarn_entry_fn visit, void *context,
                               tarn_error *err)
{
    return (self = route(self, uri, err)) ? tarn_storage_list(self, uri, visit, context, err)
                                          : tarn_error_status(err);
}

static tarn_status router_link(tarn_storage *self, const char *from, const char *to, tarn_error *err)
{
    if (!(self = route(self, from, err)))
        return tarn_error_status(err);
    bool can_link = self->ops->link && tarn_uri_split(from).kind == tarn_uri_split(to).kind;
    return can_link ? self->ops->link(self, from, to, err) : TARN_UNSUPPORTED;
}

static bool router_is_same(tarn_storage *self, const char *uri, const char *other)
{
    tarn_uri first = tarn_uri_split(uri), second = tarn_uri_split(other);
    if (first.kind != second.kind)
        return false;
    if (first.kind == TARN_URI_S3)
        return tarn_bytes_equal(first.authority, second.authority) && strcmp(first.path, second.path) == 0;
    return (self = route(self, uri, &(tarn_error){0})) && tarn_storage_is_same(self, uri, other);
}

static tarn_status router_make_folder(tarn_storage *self, const char *uri, tarn_error *err)
{
    return (self = route(self, uri, err)) ? tarn_storage_make_folder(self, uri, err) : tarn_error_status(err);
}

static tarn_status router_sync_folder(tarn_storage *self, const char *uri, tarn_error *err)
{
    return (self = route(self, uri, err)) ? tarn_storage_sync_folder(self, uri, err) : tarn_error_status(err);
}

/* Only a local disk has links. */
static tarn_status router_follow(tarn_storage *self, const char *uri, char **out, tarn_error *err)
{
    if (tarn_uri_is_remote(uri))
        return TARN_OK;
    return (self = route(self, uri, err)) ? tarn_storage_follow(self, uri, out, err) : tarn_error_status(err);
}

static void router_destroy(tarn_storage *storage)
{
    router *self = (router *)storage;
    for (size_t i = 0; i < TARN_COUNT(self->backends); i++)
        tarn_storage_free(self->backends[i]);
    tarn_free(self);
}

static const tarn_storage_ops router_ops = {
    .get = router_get,
    .open = router_open,
    .begin = router_begin,
    .create = router_create,
    .replace = router_replace,
    .remove = router_remove,
    .remove_durably = router_remove_durably,
    .lock = router_lock,
    .list = router_list,
    .destroy = router_destroy,
    .link = router_link,
    .is_same = router_is_same,
    .make_folder = router_make_folder,
    .sync_folder = router_sync_folder,
    .follow = router_follow,
    .remove_all = router_remove_all,
};

tarn_status tarn_storage_router_new(tarn_storage **out, tarn_error *err)
{
    router *self = tarn_alloc(1, sizeof *self);
    if (self)
        *self = (router){.base.ops = &router_ops, .lock = PTHREAD_MUTEX_INITIALIZER};
    return tarn_allocated((*out = (tarn_storage *)self), err);
}

tarn_status tarn_storage_grant(tarn_storage *storage, const tarn_s3_grant *grant, tarn_error *err)
{
    bool is_router = storage->ops == &router_ops;
    tarn_storage *s3 = is_router ? route(storage, "s3://", err) : NULL;
    if (s3)
        return tarn_s3_storage_grant(s3, grant, err);
    if (grant->release)
        grant->release(grant->context);
    return is_router ? tarn_error_status(err) : TARN_OK;
}
