/* Works through the journal: removes the manifests of expired snapshots, and later their data files. */
#include "base/runtime.h"
#include "base/utf8.h"
#include "iceberg/paths.h"
#include "iceberg/reach.h"
#include "iceberg/sweep.h"

typedef struct release {
    tarn_iceberg_sweep *sweep;
    json_t *snapshots;       /* Those of the notes that have left the table. */
    int64_t newest_sequence; /* Among them. */
    tarn_suspects manifests; /* With statistics, and with lists, each after its manifests. */
    tarn_suspects contents;
} release;

static tarn_status suspect(const release *self, tarn_suspects *suspects, tarn_litter file, tarn_error *err)
{
    char *uri = tarn_iceberg_locate(&self->sweep->metadata, file.name);
    file.name = uri;
    tarn_status rc = uri ? tarn_suspects_add(suspects, file, err) : tarn_nomem(err);
    tarn_free(uri);
    return rc;
}

static tarn_status suspect_manifest(void *context, const char *path, int64_t size_bytes, tarn_error *err)
{
    release *self = context;
    return suspect(self, &self->manifests, (tarn_litter){TARN_LITTER_METADATA, path, size_bytes, NULL}, err);
}

static tarn_status suspect_content(void *context, const char *path, int64_t size_bytes, tarn_error *err)
{
    release *self = context;
    return suspect(self, &self->contents, (tarn_litter){TARN_LITTER_DATA, path, size_bytes, NULL}, err);
}

static bool is_doomed(void *context, const char *manifest)
{
    return tarn_suspects_holds(&((release *)context)->manifests, manifest);
}

/* A note with a snapshot that is still in the table may be ahead of its commit. If that never comes, the note
 * only has to outlast it. Such a note loses its body here, and so stays. */
static tarn_status take_note(release *self, tarn_note *note, tarn_error *err)
{
    const json_t *metadata = self->sweep->metadata.entry.metadata;
    const json_t *snapshots = json_object_get(note->body, "snapshots");
    bool is_pending = false;
    tarn_status rc = TARN_OK;
    for (size_t i = 0; rc == TARN_OK && i < json_array_size(snapshots); i++) {
        json_t *snapshot = json_array_get(snapshots, i);
        if (tarn_iceberg_find_snapshot(metadata, tarn_snapshot_id(snapshot))) {
            is_pending = true;
            continue;
        }
        self->newest_sequence =
            TARN_MAX(self->newest_sequence, tarn_json_integer(snapshot, "sequence-number", 0));
        rc = tarn_allocated(json_array_append(self->snapshots, snapshot) == 0, err);
    }
    for (size_t m = 0; m < TARN_COUNT(tarn_statistics_members); m++) {
        const json_t *files = json_object_get(note->body, tarn_statistics_members[m]);
        for (size_t i = 0; rc == TARN_OK && i < json_array_size(files); i++) {
            const json_t *file = json_array_get(files, i);
            const char *path = tarn_json_member_text(file, "statistics-path");
            rc = path ? suspect_manifest(self, path, tarn_json_integer(file, "file-size-in-bytes", 0), err)
                      : TARN_OK;
        }
    }
    if (is_pending && note->written_ms > tarn_now_ms() - TARN_HOUR_MS) {
        json_decref(note->body);
        note->body = NULL;
    }
    return rc;
}

/* Gathers suspects from the expired snapshots, and clears those that the others name. */
static tarn_status sift(release *self, tarn_reach reach, tarn_suspects *suspects, tarn_error *err)
{
    tarn_iceberg_sweep *sweep = self->sweep;
    tarn_status rc = TARN_OK;
    reach.context = self;
    reach.allows_missing = true;
    for (size_t i = 0; rc == TARN_OK && i < json_array_size(self->snapshots); i++)
        rc = tarn_reach_snapshot(&reach, sweep->storage, &sweep->metadata, json_array_get(self->snapshots, i),
                                 err);
    tarn_reach_dispose(&reach);
    const tarn_inquiry inquiry = {.opens_manifests = reach.on_content != NULL,
                                  .newest_sequence = self->newest_sequence};
    return rc == TARN_OK ? tarn_sweep_clear_named(sweep, inquiry, suspects, err) : rc;
}

/* A file in the table's folder is noted by its place there, so that the note holds after a move. */
static tarn_status note_contents(release *self, tarn_error *err)
{
    tarn_iceberg_sweep *sweep = self->sweep;
    const char *folder = sweep->metadata.folder;
    size_t folder_size = strlen(folder);
    json_t *files = json_array(), *body = json_pack("{so}", "files", files);
    bool ok = body != NULL;
    for (size_t i = 0; ok && i < self->contents.count; i++) {
        const tarn_litter *file = &self->contents.items[i];
        bool is_within = strncmp(file->name, folder, folder_size) == 0 && file->name[folder_size] == '/';
        const char *name = is_within ? file->name + folder_size + 1 : file->name;
        /* JSON cannot hold any other name, so such a file is left to be found as an orphan. */
        if (tarn_suspects_holds(&self->contents, file->name) && tarn_utf8_valid(tarn_bytes_of(name)))
            ok = tarn_json_push(files, json_pack("{ss sI}", is_within ? "within" : "uri", name, "size",
                                                 (json_int_t)file->size_bytes));
    }
    tarn_status rc = tarn_allocated(ok && !self->contents.key.failed && !self->manifests.key.failed, err);
    if (rc == TARN_OK && json_array_size(files) > 0)
        rc = tarn_sweep_write_note(sweep, TARN_NOTE_RELEASED, body, err);
    json_decref(body);
    return rc;
}

/* Removes those that have a body. */
static tarn_status remove_notes(const tarn_iceberg_sweep *sweep, const tarn_notes *notes, tarn_error *err)
{
    tarn_status rc = TARN_OK;
    for (size_t i = 0; rc == TARN_OK && !sweep->cleaning.is_dry_run && i < notes->count; i++)
        if (notes->items[i].body)
            rc = tarn_storage_remove(sweep->storage, notes->items[i].uri, err);
    return rc;
}

static tarn_status release_all(release *self, tarn_notes *notes, tarn_error *err)
{
    tarn_iceberg_sweep *sweep = self->sweep;
    tarn_status rc = self->snapshots ? tarn_notes_read(notes, sweep->storage, err) : tarn_nomem(err);
    if (rc == TARN_OK)
        rc = tarn_sweep_reload(sweep, err);
    for (size_t i = 0; rc == TARN_OK && i < notes->count; i++)
        rc = take_note(self, &notes->items[i], err);
    if (rc == TARN_OK)
        rc = sift(self, (tarn_reach){.on_metadata = suspect_manifest}, &self->manifests, err);
    if (rc == TARN_OK)
        rc =
            sift(self, (tarn_reach){.on_content = suspect_content, .opens = is_doomed}, &self->contents, err);
    if (rc == TARN_OK)
        rc = note_contents(self, err);
    if (rc == TARN_OK)
        rc = tarn_sweep_remove(sweep, &self->manifests, err);
    return rc == TARN_OK ? remove_notes(sweep, notes, err) : rc;
}

tarn_status tarn_sweep_expired(tarn_iceberg_sweep *sweep, tarn_error *err)
{
    release self = {sweep, .snapshots = json_array()};
    tarn_notes notes = {0};
    tarn_status rc = tarn_sweep_list_notes(sweep, TARN_NOTE_EXPIRING, &notes, err);
    if (rc == TARN_OK && notes.count > 0)
        rc = release_all(&self, &notes, err);
    tarn_notes_dispose(&notes);
    tarn_suspects_dispose(&self.manifests);
    tarn_suspects_dispose(&self.contents);
    json_decref(self.snapshots);
    return rc;
}

/* Makes suspects of a due note's files. Those of another are cleared, since one file can be in both. */
static tarn_status weigh_note(const tarn_iceberg_sweep *sweep, const tarn_note *note, bool is_due,
                              tarn_suspects *suspects, tarn_error *err)
{
    const json_t *files = json_object_get(note->body, "files");
    tarn_status rc = TARN_OK;
    for (size_t i = 0; rc == TARN_OK && i < json_array_size(files); i++) {
        char *uri = tarn_sweep_released_uri(sweep, json_array_get(files, i));
        tarn_litter file = {TARN_LITTER_DATA, uri, tarn_json_integer(json_array_get(files, i), "size", 0),
                            is_due ? NULL
                                   : "its snapshots have only just expired, and a query may still read it"};
        rc = !uri     ? tarn_nomem(err)
             : is_due ? tarn_suspects_add(suspects, file, err)
                      : tarn_suspects_clear(suspects, uri, err);
        if (rc == TARN_OK && !is_due)
            tarn_cleaning_note(&sweep->cleaning, file);
        tarn_free(uri);
    }
    return rc;
}

static tarn_status remove_due(tarn_iceberg_sweep *sweep, tarn_notes *notes, int64_t limit_ms, tarn_error *err)
{
    tarn_suspects suspects = {0};
    tarn_status rc = tarn_notes_read(notes, sweep->storage, err);
    if (rc == TARN_OK)
        rc = tarn_sweep_reload(sweep, err);
    for (size_t i = 0; rc == TARN_OK && i < notes->count; i++)
        if (notes->items[i].written_ms <= limit_ms)
            rc = weigh_note(sweep, &notes->items[i], true, &suspects, err);
    for (size_t i = 0; rc == TARN_OK && i < notes->count; i++) {
        tarn_note *note = &notes->items[i];
        if (note->written_ms > limit_ms) {
            rc = weigh_note(sweep, note, false, &suspects, err);
            json_decref(note->body);
            note->body = NULL;
        }
    }
    if (rc == TARN_OK)
        rc = tarn_sweep_clear_named(sweep, (tarn_inquiry){.opens_manifests = true, .follows_links = true},
                                    &suspects, err);
    if (rc == TARN_OK)
        rc = tarn_sweep_remove(sweep, &suspects, err);
    tarn_suspects_dispose(&suspects);
    return rc == TARN_OK ? remove_notes(sweep, notes, err) : rc;
}

/* Before data files go, every snapshot is read. So a running ingest lets them gather for a while. */
tarn_status tarn_sweep_released(tarn_iceberg_sweep *sweep, tarn_error *err)
{
    const tarn_cleaning *cleaning = &sweep->cleaning;
    tarn_notes notes = {0};
    tarn_status rc = tarn_sweep_list_notes(sweep, TARN_NOTE_RELEASED, &notes, err);
    int64_t limit_ms = tarn_now_ms() - cleaning->grace_ms,
            slack_ms = sweep->is_hasty ? 0 : cleaning->grace_ms / 4;
    bool has_work = false;
    for (size_t i = 0; i < notes.count; i++)
        has_work |= cleaning->pace == TARN_CLEAN_ALL || notes.items[i].written_ms <= limit_ms - slack_ms;
    if (rc == TARN_OK && has_work)
        rc = remove_due(sweep, &notes, limit_ms, err);
    tarn_notes_dispose(&notes);
    return rc;
}
