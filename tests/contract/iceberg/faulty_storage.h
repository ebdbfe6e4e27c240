/* Wraps a storage, and fails one of its calls, or every call from that one on. For one thread. */
#pragma once

#include "base/runtime.h"
#include "storage/storage.h"

#define FAULT_CAUSE "No space left on device"

typedef struct faulty_storage {
    tarn_storage base;
    tarn_storage *inner;
    int64_t calls_left;     /* Before the one that fails. */
    bool after_effect;      /* That call does its work first. */
    bool lasts;             /* Later calls fail too, and do nothing, as if the process had died. */
    void (*on_fault)(void); /* May be NULL. */
} faulty_storage;

typedef struct faulty_writer {
    tarn_writer base;
    faulty_storage *storage;
    tarn_writer *inner;
} faulty_writer;

/* Counts a call, and says whether it does its work. */
static inline bool faulty_enter(faulty_storage *self)
{
    int64_t left = self->calls_left--;
    return left > 0 || (left == 0 ? self->after_effect : !self->lasts);
}

/* `lost_reply` is the status of a failure that followed the effect. */
static inline tarn_status faulty_leave(faulty_storage *self, tarn_status rc, tarn_status lost_reply,
                                       tarn_error *err)
{
    bool first = self->calls_left == -1;
    if (!first && (self->calls_left >= 0 || !self->lasts))
        return rc;
    if (first && self->on_fault)
        self->on_fault();
    return tarn_fail(err, first && self->after_effect ? lost_reply : TARN_IO, FAULT_CAUSE);
}

#define FAULTY_CALL(storage, call, lost_reply)                                                               \
    faulty_leave((storage), faulty_enter(storage) ? (call) : TARN_IO, (lost_reply), err)

static inline tarn_status faulty_write(tarn_writer *writer, tarn_bytes data, tarn_error *err)
{
    faulty_writer *self = (faulty_writer *)writer;
    return FAULTY_CALL(self->storage, tarn_writer_write(self->inner, data, err), TARN_IO);
}

static inline tarn_status faulty_finish(tarn_writer *writer, tarn_error *err)
{
    faulty_writer *self = (faulty_writer *)writer;
    return FAULTY_CALL(self->storage, tarn_writer_finish(self->inner, err), TARN_IO);
}

static inline void faulty_close(tarn_writer *writer)
{
    tarn_writer_close(((faulty_writer *)writer)->inner);
    tarn_free(writer);
}

static inline tarn_status faulty_begin(tarn_storage *storage, const char *uri, tarn_writer **out,
                                       tarn_error *err)
{
    static const tarn_writer_ops ops = {faulty_write, faulty_finish, faulty_close};
    faulty_storage *self = (faulty_storage *)storage;
    faulty_writer *writer = tarn_alloc(1, sizeof *writer);
    if (!writer)
        return tarn_nomem(err);
    *writer = (faulty_writer){{.ops = &ops}, self, NULL};
    tarn_status rc = FAULTY_CALL(self, tarn_storage_begin(self->inner, uri, &writer->inner, err), TARN_IO);
    if (rc == TARN_OK)
        *out = &writer->base;
    else
        faulty_close(&writer->base);
    return rc;
}

static inline tarn_status faulty_open(tarn_storage *storage, const char *uri, tarn_reader **out,
                                      tarn_error *err)
{
    faulty_storage *self = (faulty_storage *)storage;
    tarn_reader *reader = NULL;
    tarn_status rc = FAULTY_CALL(self, tarn_storage_open(self->inner, uri, &reader, err), TARN_IO);
    if (rc == TARN_OK)
        *out = reader;
    else
        tarn_reader_close(reader);
    return rc;
}

static inline tarn_status faulty_get(tarn_storage *storage, const char *uri, tarn_buf *out, tarn_error *err)
{
    faulty_storage *self = (faulty_storage *)storage;
    return FAULTY_CALL(self, tarn_storage_get(self->inner, uri, out, err), TARN_IO);
}

static inline tarn_status faulty_create(tarn_storage *storage, const char *uri, tarn_bytes data,
                                        tarn_error *err)
{
    faulty_storage *self = (faulty_storage *)storage;
    return FAULTY_CALL(self, tarn_storage_create(self->inner, uri, data, err), TARN_COMMIT_UNKNOWN);
}

static inline tarn_status faulty_replace(tarn_storage *storage, const char *uri, tarn_bytes data,
                                         tarn_error *err)
{
    faulty_storage *self = (faulty_storage *)storage;
    return FAULTY_CALL(self, tarn_storage_replace(self->inner, uri, data, err), TARN_COMMIT_UNKNOWN);
}

static inline tarn_status faulty_remove(tarn_storage *storage, const char *uri, tarn_error *err)
{
    faulty_storage *self = (faulty_storage *)storage;
    return FAULTY_CALL(self, tarn_storage_remove(self->inner, uri, err), TARN_IO);
}

static inline tarn_status faulty_remove_durably(tarn_storage *storage, const char *uri, tarn_error *err)
{
    faulty_storage *self = (faulty_storage *)storage;
    return FAULTY_CALL(self, tarn_storage_remove_durably(self->inner, uri, err), TARN_IO);
}

static inline tarn_status faulty_list(tarn_storage *storage, const char *uri, tarn_entry_fn visit,
                                      void *context, tarn_error *err)
{
    faulty_storage *self = (faulty_storage *)storage;
    return FAULTY_CALL(self, tarn_storage_list(self->inner, uri, visit, context, err), TARN_IO);
}

/* It fails nothing until `calls_left` is set, and is not to be freed. */
static inline faulty_storage faulty_storage_over(tarn_storage *inner)
{
    static const tarn_storage_ops ops = {.get = faulty_get,
                                         .open = faulty_open,
                                         .begin = faulty_begin,
                                         .create = faulty_create,
                                         .replace = faulty_replace,
                                         .remove = faulty_remove,
                                         .remove_durably = faulty_remove_durably,
                                         .list = faulty_list};
    return (faulty_storage){{&ops}, inner, .calls_left = INT64_MAX};
}
