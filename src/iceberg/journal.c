#include "iceberg/journal.h"

#include <inttypes.h>

#include "base/runtime.h"
#include "model/number.h"
#include "table/document.h"

static const char *const prefixes[] = {
    [TARN_NOTE_EXPIRING] = "expiring-", [TARN_NOTE_RELEASED] = "released-"};

tarn_status tarn_note_write(tarn_storage *storage, const char *folder, tarn_note_kind kind, json_t *body,
                            tarn_error *err)
{
    char uuid[TARN_UUID_TEXT_SIZE];
    tarn_random_uuid(uuid);
    char *uri = tarn_sprintf("%s/%s%" PRId64 "-%s.json", folder, prefixes[kind], tarn_now_ms(), uuid);
    tarn_status rc = uri ? tarn_document_write(storage, uri, json_incref(body), err) : tarn_nomem(err);
    tarn_free(uri);
    return rc == TARN_COMMIT_UNKNOWN ? (err->status = TARN_IO) : rc;
}

typedef struct lister {
    tarn_notes *notes;
    const char *folder, *prefix;
} lister;

static tarn_status list_note(void *context, const tarn_storage_entry *entry, tarn_error *err)
{
    const lister *self = context;
    tarn_notes *notes = self->notes;
    tarn_note note = {0};
    if (entry->is_folder || !tarn_bytes_starts(tarn_bytes_of(entry->name), tarn_bytes_of(self->prefix)))
        return TARN_OK;
    const char *time = entry->name + strlen(self->prefix);
    if (!tarn_parse_integer(tarn_bytes_over(time, strcspn(time, "-")), &note.written_ms))
        return TARN_OK;
    if (!TARN_RESERVE(notes->items, notes->capacity, notes->count + 1) ||
        !(note.uri = tarn_sprintf("%s/%s", self->folder, entry->name)))
        return tarn_nomem(err);
    notes->items[notes->count++] = note;
    return TARN_OK;
}

tarn_status tarn_notes_list(tarn_notes *notes, tarn_storage *storage, const char *folder, tarn_note_kind kind,
                            tarn_error *err)
{
    return tarn_storage_list(storage, folder, list_note, &(lister){notes, folder, prefixes[kind]}, err);
}

tarn_status tarn_notes_read(tarn_notes *notes, tarn_storage *storage, tarn_error *err)
{
    for (size_t i = 0; i < notes->count; i++) {
        tarn_note *note = &notes->items[i];
        tarn_status rc = note->body ? TARN_OK : tarn_document_read(storage, note->uri, &note->body, err);
        if (rc == TARN_CORRUPT)
            return tarn_wrap(err, "a note of an earlier cleaning is damaged, and may be removed");
        if (rc != TARN_OK && rc != TARN_NOT_FOUND)
            return rc;
    }
    return TARN_OK;
}

tarn_status tarn_notes_imagine(tarn_notes *notes, json_t *body, tarn_error *err)
{
    if (!TARN_RESERVE(notes->items, notes->capacity, notes->count + 1))
        return tarn_nomem(err);
    notes->items[notes->count++] = (tarn_note){NULL, tarn_now_ms(), json_incref(body)};
    return TARN_OK;
}

void tarn_notes_dispose(tarn_notes *notes)
{
    for (size_t i = 0; i < notes->count; i++) {
        tarn_free(notes->items[i].uri);
        json_decref(notes->items[i].body);
    }
    tarn_free(notes->items);
    *notes = (tarn_notes){0};
}
