#include "table/state_folder.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/map.h"
#include "base/runtime.h"
#include "model/number.h"

static const char state_prefix[] = "state-", deletes_prefix[] = "deletes-", interval_prefix[] = "interval-";

typedef struct own_file {
    const char *name;
    int64_t size_bytes, modified_ms;
    bool is_state, is_receipt, is_named;
} own_file;

typedef struct folder_listing {
    tarn_strings names;
    own_file *files;
    size_t capacity;
    tarn_map places;                    /* From a name to its place in both lists. */
    int64_t limit_ms, receipt_limit_ms; /* Younger files stay. */
} folder_listing;

static bool starts(const char *name, const char *prefix)
{
    return tarn_bytes_starts(tarn_bytes_of(name), tarn_bytes_of(prefix));
}

static tarn_status add_file(void *context, const tarn_storage_entry *entry, tarn_error *err)
{
    folder_listing *self = context;
    size_t at = self->names.count;
    bool is_state = starts(entry->name, state_prefix), is_receipt = starts(entry->name, TARN_RECEIPT_PREFIX);
    if (entry->is_folder || (!is_state && !is_receipt && !starts(entry->name, deletes_prefix)))
        return TARN_OK;
    if (!TARN_RESERVE(self->files, self->capacity, at + 1) ||
        !tarn_strings_add(&self->names, tarn_bytes_of(entry->name)))
        return tarn_nomem(err);
    self->files[at] = (own_file){self->names.items[at], (int64_t)entry->size, entry->modified_ms, is_state,
                                 .is_receipt = is_receipt};
    return tarn_allocated(tarn_map_put(&self->places, tarn_bytes_of(entry->name), at), err);
}

static own_file *mark(folder_listing *self, tarn_bytes name)
{
    size_t at = 0;
    if (!tarn_map_get(&self->places, name, &at))
        return NULL;
    self->files[at].is_named = true;
    return &self->files[at];
}

/* A replay that loses a race keeps its receipt for the next try, so a later state does not outdate that. */
static bool is_litter(const folder_listing *self, const own_file *file)
{
    return !file->is_named &&
           file->modified_ms < (file->is_receipt ? self->receipt_limit_ms : self->limit_ms);
}

static bool has_unnamed_parts(const folder_listing *self)
{
    for (size_t i = 0; i < self->names.count; i++)
        if (!self->files[i].is_state && is_litter(self, &self->files[i]))
            return true;
    return false;
}

/* Marks the deletes and receipts that a state names. Any string of the JSON counts, so that this layer need
 * not know its layout. */
static tarn_status mark_parts(folder_listing *self, tarn_storage *storage, const char *folder,
                              const char *state, tarn_error *err)
{
    tarn_buf text = {0};
    char *uri = tarn_sprintf("%s/%s", folder, state);
    tarn_status rc = uri ? tarn_storage_get(storage, uri, &text, err) : tarn_nomem(err);
    for (const char *at = tarn_buf_string(&text); (at = strstr(at, deletes_prefix)); at++)
        mark(self, tarn_bytes_over(at, strcspn(at, "\"")));
    for (own_file *file = self->files; file < self->files + self->names.count; file++) {
        char digits[17];
        if (file->is_receipt && !file->is_named) {
            snprintf(digits, sizeof digits, "%s", file->name + strlen(TARN_RECEIPT_PREFIX));
            file->is_named = strstr(tarn_buf_string(&text), digits) != NULL;
        }
    }
    if (rc == TARN_OK)
        rc = tarn_buf_status(&text, err);
    tarn_buf_dispose(&text);
    tarn_free(uri);
    return rc;
}

/* Sets the time of the newest named state. One from the future shows a clock that cannot be trusted. */
static void mark_states(folder_listing *self, const tarn_strings *named, int64_t *limit_ms)
{
    *limit_ms = INT64_MIN;
    for (size_t i = 0; i < named->count; i++) {
        const own_file *file = mark(self, tarn_bytes_of(named->items[i]));
        if (file)
            *limit_ms = TARN_MAX(*limit_ms, file->modified_ms);
    }
    if (*limit_ms > tarn_now_ms())
        *limit_ms = INT64_MIN;
}

tarn_status tarn_state_folder_clean(tarn_storage *storage, const char *folder, const tarn_cleaning *cleaning,
                                    tarn_state_names_fn names, void *context, tarn_error *err)
{
    folder_listing self = {.receipt_limit_ms = INT64_MIN};
    tarn_strings named = {0};
    tarn_removals removals = {.cleaning = cleaning, .storage = storage};
    bool knows_parts = true;

    tarn_status rc = tarn_storage_list(storage, folder, add_file, &self, err);
    if (rc == TARN_OK && self.names.count > 1)
        rc = names(context, &named, err);
    tarn_strings_sort_distinct(&named);
    mark_states(&self, &named, &self.limit_ms);
    if (cleaning->removes_orphans && self.limit_ms != INT64_MIN) {
        self.receipt_limit_ms = tarn_now_ms() - cleaning->orphan_age_ms;
        self.limit_ms = TARN_MAX(self.limit_ms, self.receipt_limit_ms);
    }
    for (size_t i = 0; rc == TARN_OK && i < named.count && has_unnamed_parts(&self); i++)
        if ((rc = mark_parts(&self, storage, folder, named.items[i], err)) == TARN_NOT_FOUND) {
            knows_parts = false; /* Another cleaning is ahead of this one. */
            rc = TARN_OK;
        }
    for (size_t i = 0; rc == TARN_OK && i < self.names.count; i++) {
        const own_file *file = &self.files[i];
        if (!is_litter(&self, file) || (!file->is_state && !knows_parts))
            continue;
        char *uri = tarn_sprintf("%s/%s", folder, file->name);
        rc = uri ? tarn_removals_add(&removals, (tarn_litter){TARN_LITTER_STATE, uri, file->size_bytes, NULL},
                                     err)
                 : tarn_nomem(err);
        tarn_free(uri);
    }
    rc = tarn_removals_end(&removals, rc, err);
    tarn_strings_dispose(&named);
    tarn_strings_dispose(&self.names);
    tarn_map_dispose(&self.places);
    tarn_free(self.files);
    return rc == TARN_OK && cleaning->removes_orphans
               ? tarn_remove_temporaries(storage, folder, cleaning, err)
               : rc;
}

typedef struct temporaries {
    tarn_storage *storage;
    const char *folder;
    const tarn_cleaning *cleaning;
} temporaries;

static tarn_status remove_temporary(void *context, const tarn_storage_entry *entry, tarn_error *err)
{
    const temporaries *self = context;
    const char *suffix = strrchr(entry->name, '.');
    bool is_stale = entry->name[0] == '.' && strcmp(suffix, ".tmp") == 0 &&
                    entry->modified_ms < tarn_now_ms() - self->cleaning->orphan_age_ms;
    if (entry->is_link || (!entry->is_folder && !is_stale))
        return TARN_OK;
    char *uri = tarn_sprintf("%s/%s", self->folder, entry->name);
    const tarn_litter file = {TARN_LITTER_ORPHAN, uri, (int64_t)entry->size, NULL};
    tarn_status rc = !uri               ? tarn_nomem(err)
                     : entry->is_folder ? tarn_remove_temporaries(self->storage, uri, self->cleaning, err)
                                        : tarn_cleaning_remove(self->cleaning, self->storage, file, err);
    tarn_free(uri);
    return rc;
}

tarn_status tarn_remove_temporaries(tarn_storage *storage, const char *folder, const tarn_cleaning *cleaning,
                                    tarn_error *err)
{
    return tarn_storage_list(storage, folder, remove_temporary, &(temporaries){storage, folder, cleaning},
                             err);
}

tarn_status tarn_state_folder_announce(tarn_storage *storage, const char *folder, int64_t commit_interval_ms,
                                       tarn_error *err)
{
    if (commit_interval_ms <= TARN_DAY_MS / 2)
        return TARN_OK;
    char *uri = tarn_sprintf("%s/%s%" PRId64, folder, interval_prefix, commit_interval_ms);
    tarn_status rc = uri ? tarn_storage_create(storage, uri, tarn_bytes_of(""), err) : tarn_nomem(err);
    tarn_free(uri);
    return rc == TARN_EXISTS           ? TARN_OK
           : rc == TARN_COMMIT_UNKNOWN ? tarn_fail(err, TARN_IO, "%s", err->message)
                                       : rc;
}

static tarn_status note_interval(void *context, const tarn_storage_entry *entry, tarn_error *err)
{
    int64_t *longest_ms = context, interval_ms;
    (void)err;
    if (starts(entry->name, interval_prefix) &&
        tarn_parse_integer(tarn_bytes_of(entry->name + strlen(interval_prefix)), &interval_ms))
        *longest_ms = TARN_MAX(*longest_ms, interval_ms);
    return TARN_OK;
}

tarn_status tarn_state_folder_orphan_limit(tarn_storage *storage, const char *folder,
                                           const tarn_cleaning *cleaning, int64_t *out_ms, tarn_error *err)
{
    int64_t longest_ms = 0;
    tarn_status rc = tarn_storage_list(storage, folder, note_interval, &longest_ms, err);
    if (__builtin_sub_overflow(tarn_now_ms() - cleaning->orphan_age_ms, longest_ms, out_ms))
        *out_ms = INT64_MIN;
    return rc;
}
