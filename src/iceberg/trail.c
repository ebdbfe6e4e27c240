#include "iceberg/trail.h"

#include "base/runtime.h"

typedef struct step {
    char *successor;
    tarn_bitset left_out;
} step;

struct tarn_trail {
    size_t shares;
    tarn_map places; /* Of the steps, by the path that each replaced. */
    step *steps;
    size_t count, capacity;
};

tarn_trail *tarn_trail_share(tarn_trail **trail)
{
    if (*trail && (*trail)->shares == 1) {
        tarn_trail_release(*trail);
        *trail = NULL;
    }
    if (!*trail && (*trail = tarn_alloc(1, sizeof **trail)))
        (*trail)->shares = 1;
    if (*trail)
        (*trail)->shares++;
    return *trail;
}

void tarn_trail_release(tarn_trail *trail)
{
    if (!trail || --trail->shares > 0)
        return;
    for (size_t i = 0; i < trail->count; i++) {
        tarn_free(trail->steps[i].successor);
        tarn_bitset_dispose(&trail->steps[i].left_out);
    }
    tarn_free(trail->steps);
    tarn_map_dispose(&trail->places);
    tarn_free(trail);
}

static bool add_step(tarn_trail *self, const tarn_data_file *file, const char *successor)
{
    if (!TARN_RESERVE(self->steps, self->capacity, self->count + 1))
        return false;
    step *added = &self->steps[self->count++];
    return tarn_bitset_add_all(&added->left_out, &file->deleted) &&
           tarn_data_file_new_deletes(file, &added->left_out) &&
           (!successor || (added->successor = tarn_strdup(successor))) &&
           tarn_map_put(&self->places, tarn_bytes_of(file->stored.path), self->count - 1);
}

void tarn_trail_note(tarn_trail **trail, const tarn_data_file *file, const char *successor)
{
    if (*trail && ((*trail)->shares == 1 || !add_step(*trail, file, successor))) {
        tarn_trail_release(*trail);
        *trail = NULL;
    }
}

/* `later` holds positions among those of the first `rows` that are not in `dead`. */
static bool add_later(tarn_bitset *dead, uint64_t rows, const tarn_bitset *later)
{
    if (dead->word_count == 0 || later->word_count == 0)
        return tarn_bitset_add_all(dead, later);
    for (uint64_t position = 0, place = 0; position < rows; position++)
        if (!tarn_bitset_has(dead, position) && tarn_bitset_has(later, place++) &&
            !tarn_bitset_add(dead, position))
            return false;
    return true;
}

tarn_status tarn_trail_follow(const tarn_trail *trail, const tarn_content_file *file,
                              const tarn_inventory *inventory, const tarn_map *numbers,
                              const tarn_data_file **heir, tarn_bitset *dead, tarn_error *err)
{
    uint64_t rows = (uint64_t)file->record_count;
    size_t at = 0;
    *heir = NULL;
    for (const char *path = file->path; path; path = trail->steps[at].successor) {
        if (tarn_map_get(numbers, tarn_bytes_of(path), &at)) {
            *heir = inventory->files[at];
            return tarn_allocated(add_later(dead, rows, &(*heir)->deleted), err);
        }
        if (!tarn_map_get(&trail->places, tarn_bytes_of(path), &at))
            return tarn_fail(err, TARN_NOT_FOUND, "%s has left the table", path);
        if (!add_later(dead, rows, &trail->steps[at].left_out))
            return tarn_nomem(err);
    }
    return TARN_OK;
}
