/* Random histories of a key index with a few kilobytes of memory, over real tables of each kind, checked
 * against a plain list of rows. Another writer moves, deletes and doubles rows, the process dies, and the
 * cache is damaged. It is among the API's tests because only that layer has both the index and the formats.
 */
#include <dirent.h>
#include <fcntl.h>

#include "base/map.h"
#include "catalog/hadoop.h"
#include "hudi/hudi.h"
#include "iceberg/iceberg.h"
#include "ingest/upserts.h"
#include "maintain/compact.h"
#include "storage/scratch.h"
#include "support/no_sync.h"
#include "support/scratch.h"

enum {
    KEYS = 1200,
    COLLIDING_KEYS = 8,
    MOST_ROWS = 20000,
    MOST_CHANGES = 120,
    STEPS = 140,
    SHARE = 16 << 10,
    NO_GRAVE = -1,
};

typedef struct kind {
    const char *name;
    bool is_hudi;
    tarn_write_mode mode;
    bool is_ordered;
} kind;

static tarn_field columns[] = {{1, "name", .type = {.kind = TARN_STRING}},
                               {2, "version", .type = {.kind = TARN_LONG}},
                               {3, "serial", .type = {.kind = TARN_LONG}}};
static const tarn_schema schema = {{.type = {.kind = TARN_STRUCT}, .children = columns, .child_count = 3}, 3};
static char names[KEYS][320];

typedef struct row {
    size_t key;
    int64_t version;
    bool is_seen;   /* By the handle, with what it has staged. */
    bool is_stored; /* In the newest version. */
} row;

typedef struct history {
    const kind *kind;
    tarn_format *format;
    tarn_table_name name;
    tarn_shape shape;
    tarn_key_store store;
    tarn_table *table;
    tarn_upserts upserts;
    tarn_compaction *job; /* It has run. */
    tarn_column buffered;
    unsigned random;

    row rows[MOST_ROWS]; /* By serial. */
    size_t row_count, step;
    bool has_changed[KEYS], is_behind;
    int64_t graves[KEYS], stored_graves[KEYS];
    size_t most_runs, rebuilds, warm_starts;
} history;

static const tarn_upsert_clock stopped_clock = {1000, 0, false};

static size_t below(history *self, size_t bound)
{
    return (size_t)rand_r(&self->random) % bound;
}

static tarn_bytes encode(tarn_buf *out, tarn_value value)
{
    size_t start = out->size;
    tarn_value_encode(&value, out);
    return tarn_bytes_after(tarn_buf_bytes(out), start);
}

static tarn_value text(const char *name)
{
    return tarn_value_bytes(TARN_STRING, tarn_bytes_of(name));
}

/* The first keys come in pairs that share a hash, and some of the others are long. */
static int make_names(void **state)
{
    tarn_map seen = {0};
    tarn_buf key = {0};
    (void)state;
    for (size_t n = 0, found = 0, other = 0; found < COLLIDING_KEYS; n++, key.size = 0) {
        snprintf(names[found], sizeof names[found], "c%zu", n);
        uint32_t hash = tarn_index_hash(encode(&key, text(names[found])));
        if (tarn_map_get(&seen, tarn_bytes_over(&hash, sizeof hash), &other)) {
            snprintf(names[found + 1], sizeof names[found], "c%zu", other);
            found += 2;
        }
        require(tarn_map_put(&seen, tarn_bytes_over(&hash, sizeof hash), n));
    }
    for (size_t i = COLLIDING_KEYS; i < KEYS; i++)
        snprintf(names[i], sizeof names[i], "k%0*zu", i % 50 ? 1 : 300, i);
    tarn_map_dispose(&seen);
    tarn_buf_dispose(&key);
    return 0;
}

static void add_row(const history *self, size_t serial, tarn_column *batch)
{
    require(tarn_column_add_bytes(&batch->children[0], tarn_bytes_of(names[self->rows[serial].key])) &&
            tarn_column_add_fixed(&batch->children[1], &self->rows[serial].version, sizeof(int64_t)) &&
            tarn_column_add_fixed(&batch->children[2], &serial, sizeof serial));
    batch->length++;
}

static tarn_status learn(history *self, tarn_error *err)
{
    tarn_buf key = {0}, order = {0};
    tarn_status rc = tarn_upserts_follow(&self->upserts, &self->shape, stopped_clock, err);
    for (size_t i = 0; rc == TARN_OK && i < KEYS; i++, key.size = order.size = 0) {
        const tarn_grave grave = {encode(&key, text(names[i])),
                                  encode(&order, tarn_value_integer(TARN_LONG, self->stored_graves[i])), 1};
        if (self->stored_graves[i] != NO_GRAVE)
            rc = tarn_upserts_remember(&self->upserts, &grave, stopped_clock, err);
    }
    tarn_buf_dispose(&key);
    tarn_buf_dispose(&order);
    return rc;
}

/* Whether the call had to be made good. */
static bool mend(history *self, tarn_status rc, const tarn_error *why)
{
    if (rc == TARN_OK)
        return false;
    if (!self->upserts.files.is_damaged)
        fail_msg("%s, step %zu: %s", self->kind->name, self->step, why->message);
    assert_ok(tarn_upserts_restart(&self->upserts, &err));
    assert_ok(learn(self, &err));
    self->rebuilds++;
    return true;
}

/* A version below every live row's, or with none below the grave's, is dropped. */
static void model_change(history *self, size_t key, int64_t version, bool is_delete)
{
    int64_t stored = NO_GRAVE;
    for (size_t i = 0; i < self->row_count; i++)
        if (self->rows[i].is_seen && self->rows[i].key == key)
            stored = TARN_MAX(stored, self->rows[i].version);
    bool wins = !self->kind->is_ordered || version >= (stored == NO_GRAVE ? self->graves[key] : stored);
    for (size_t i = 0; wins && i < self->row_count; i++)
        self->rows[i].is_seen &= self->rows[i].key != key;
    self->has_changed[key] |= wins;
    if (wins && is_delete && self->kind->is_ordered)
        self->graves[key] = version;
    if (is_delete)
        return;
    require(self->row_count < MOST_ROWS);
    self->rows[self->row_count] = (row){key, version, .is_seen = wins};
    add_row(self, self->row_count++, &self->buffered);
}

static void add_change(history *self, size_t key, int64_t version, bool is_delete, tarn_changes *changes)
{
    tarn_bytes encoded = encode(&changes->keys, text(names[key]));
    tarn_key_change change = {tarn_index_hash(encoded), (uint32_t)encoded.size, 0, is_delete};
    if (self->kind->is_ordered)
        change.order_size = (uint32_t)encode(&changes->keys, tarn_value_integer(TARN_LONG, version)).size;
    tarn_buf_append(&changes->list, &change, sizeof change);
    model_change(self, key, version, is_delete);
}

static void apply(history *self, tarn_changes *changes)
{
    tarn_error err;
    for (size_t done = 0;
         mend(self, tarn_upserts_apply(&self->upserts, changes, &done, stopped_clock, &err), &err);)
        continue;
    tarn_changes_dispose(changes);
}

static void change_some(history *self)
{
    tarn_changes changes = {0};
    for (size_t left = 1 + below(self, MOST_CHANGES); left > 0; left--) {
        size_t key = below(self, below(self, 10) ? KEYS : COLLIDING_KEYS);
        int64_t version = (int64_t)(self->step + below(self, 60));
        add_change(self, key, version, below(self, 5) == 0, &changes);
    }
    apply(self, &changes);
}

static void put_keys(history *self, size_t first, size_t end, int64_t version)
{
    tarn_changes changes = {0};
    for (size_t key = first; key < end; key++)
        add_change(self, key, version, false, &changes);
    apply(self, &changes);
}

static void flush(history *self)
{
    static uint32_t kept[MOST_ROWS];
    static tarn_locator locators[MOST_ROWS];
    tarn_slice slice = {&self->buffered, kept, 0, 0};
    for (tarn_error err; mend(self, tarn_upserts_resolve(&self->upserts, &err), &err);)
        continue;
    assert_int_equal(self->upserts.buffered_count, self->buffered.length);
    for (uint32_t i = 0; i < self->buffered.length; i++)
        if (self->upserts.buffered[i])
            kept[slice.count++] = i;
    if (slice.count > 0)
        assert_ok(tarn_table_write(self->table, &slice, 1, locators, &err));
    tarn_upserts_written(&self->upserts, locators);
    tarn_column_truncate(&self->buffered, 0);
}

typedef struct sighting {
    bool is_live[MOST_ROWS];
    tarn_locator at[MOST_ROWS];
} sighting;

// NOLINTNEXTLINE(readability-non-const-parameter): it is a tarn_rows_fn.
static tarn_status note_rows(void *context, tarn_slice rows, const tarn_locator *locators, bool *stop,
                             tarn_error *err)
{
    sighting *found = context;
    (void)stop, (void)err;
    for (size_t i = 0; i < rows.count; i++) {
        int64_t serial = tarn_column_value(&rows.batch->children[2], tarn_slice_row(&rows, i)).integer;
        require(!found->is_live[serial]);
        found->is_live[serial] = true;
        found->at[serial] = locators[i];
    }
    return TARN_OK;
}

static tarn_table *open_table(const history *self)
{
    tarn_table *table = NULL;
    assert_ok(tarn_format_open(self->format, &self->name, self->kind->mode, &table, &err));
    assert_ok(tarn_table_identify(table, &self->shape.identity, &err));
    return table;
}

static const sighting *check_stored(const history *self, tarn_table *table)
{
    static sighting found;
    memset(&found, 0, sizeof found);
    assert_ok(tarn_table_scan(
        table, &(tarn_scan){TARN_VIEW_COMMITTED, &schema.root, note_rows, &found, .filter = NULL}, &err));
    for (size_t i = 0; i < self->row_count; i++)
        if (found.is_live[i] != self->rows[i].is_stored)
            fail_msg("%s, step %zu: row %zu is %s", self->kind->name, self->step, i,
                     found.is_live[i] ? "there" : "lost");
    return &found;
}

static void catch_up(history *self)
{
    tarn_error why;
    assert_ok(tarn_table_refresh(self->table, &(bool){false}, &err));
    tarn_upserts_forget_graves(&self->upserts);
    mend(self, learn(self, &why), &why);
    for (row *at = self->rows; at < self->rows + self->row_count; at++)
        at->is_seen = self->has_changed[at->key] ? at->is_seen : at->is_stored;
    self->is_behind = false;
}

static tarn_status store_grave(void *context, const tarn_grave *grave, tarn_error *err)
{
    history *self = context;
    size_t key = 0;
    (void)err;
    while (!tarn_bytes_is(tarn_bytes_over(grave->key.data + 1, grave->key.size - 3), names[key]))
        require(++key < KEYS);
    self->stored_graves[key] = self->graves[key];
    return TARN_OK;
}

static void commit(history *self)
{
    tarn_error why;
    flush(self);
    if (self->is_behind && below(self, 2))
        assert_int_equal(tarn_table_commit(self->table, NULL, NULL, &why), TARN_CONFLICT);
    if (self->is_behind)
        catch_up(self);
    assert_ok(tarn_upserts_graves(&self->upserts, store_grave, self, &err));
    assert_ok(tarn_table_commit(self->table, NULL, NULL, &err));
    tarn_upserts_committed(&self->upserts, stopped_clock);
    memset(self->has_changed, false, sizeof self->has_changed);
    for (size_t i = 0; i < self->row_count; i++)
        self->rows[i].is_stored = self->rows[i].is_seen;
    tarn_table *fresh = open_table(self);
    check_stored(self, fresh);
    tarn_table_free(fresh);

    if (!tarn_key_store_fits(&self->store, 0))
        mend(self, tarn_upserts_spill(&self->upserts, stopped_clock, &why), &why);
    assert_true(self->store.table_bytes + self->store.summary_bytes <= SHARE);
    if (below(self, 2))
        mend(self, tarn_upserts_publish(&self->upserts, stopped_clock, &why), &why);
    tarn_key_files_rest(&self->upserts.files);
    self->most_runs = TARN_MAX(self->most_runs, self->upserts.files.count);
}

/* It keeps to the rows of a few commits, so that other files stay as they are. Only Iceberg takes twins. A
 * key that it deletes has no grave, since an earlier one may or may not have been kept. */
static void let_a_rival_commit(history *self)
{
    tarn_column batch;
    commit(self);
    tarn_table *rival = open_table(self);
    const sighting *found = check_stored(self, rival);
    require(tarn_column_init(&batch, &schema.root));
    for (size_t i = below(self, self->row_count), end = TARN_MIN(i + 200, self->row_count); i < end; i++) {
        size_t deed = self->rows[i].is_stored ? below(self, 8) : SIZE_MAX;
        if (deed < 4 || (deed == 4 && self->graves[self->rows[i].key] == NO_GRAVE)) {
            assert_ok(tarn_table_remove(rival, found->at[i], &err));
            self->rows[i].is_stored = deed < 4;
        }
        if (deed < 4)
            add_row(self, i, &batch);
        if (deed == 5 && !self->kind->is_hudi) {
            self->rows[self->row_count] =
                (row){self->rows[i].key, (int64_t)below(self, 200), .is_stored = true};
            add_row(self, self->row_count++, &batch);
        }
    }
    tarn_slice all = tarn_slice_all(&batch);
    if (all.count > 0)
        assert_ok(tarn_table_write(rival, &all, 1, NULL, &err));
    assert_ok(tarn_table_commit(rival, NULL, NULL, &err));
    tarn_table_free(rival);
    tarn_column_dispose(&batch);
    self->is_behind = true;
}

static void open_index(history *self)
{
    tarn_error why;
    assert_ok(tarn_upserts_open(&self->upserts, &self->store, self->table, &self->shape, &err));
    self->warm_starts += self->upserts.files.count > 0;
    mend(self, learn(self, &why), &why);
}

static void begin_compaction(history *self)
{
    static const atomic_bool never;
    if (self->job)
        return;
    assert_ok(tarn_compact_plan(self->table, TARN_ZEAL_FULL, &(tarn_health){0}, &self->job, &err));
    if (self->job)
        assert_ok(tarn_compaction_run(self->job, &never, &err));
}

static void drop_compaction(history *self)
{
    tarn_compaction_free(self->job);
    self->job = NULL;
}

static void land_compaction(history *self)
{
    tarn_compaction_report report;
    tarn_error why;
    if (!self->job)
        return;
    commit(self);
    assert_ok(tarn_table_land(self->table, self->job, &report, &err));
    drop_compaction(self);
    if (report.data_files_removed > 0)
        mend(self, tarn_upserts_follow(&self->upserts, &self->shape, stopped_clock, &why), &why);
}

static void die_and_reopen(history *self)
{
    drop_compaction(self);
    tarn_upserts_dispose(&self->upserts);
    tarn_table_free(self->table);
    tarn_column_truncate(&self->buffered, 0);
    memset(self->has_changed, false, sizeof self->has_changed);
    memcpy(self->graves, self->stored_graves, sizeof self->graves);
    for (size_t i = 0; i < self->row_count; i++)
        self->rows[i].is_seen = self->rows[i].is_stored;
    self->is_behind = false;
    self->table = open_table(self);
}

static void die_and_restart(history *self)
{
    die_and_reopen(self);
    if (below(self, 3) == 0)
        begin_compaction(self);
    open_index(self);
}

/* Removes, shortens or alters some of the files. */
static void damage_cache(history *self)
{
    DIR *folder = self->upserts.files.folder.path ? opendir(self->upserts.files.folder.path) : NULL;
    size_t harm = below(self, 3);
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        int fd = openat(dirfd(folder), entry->d_name, O_RDWR);
        off_t at = fd < 0 ? 0 : (off_t)below(self, (size_t)lseek(fd, 0, SEEK_END) + 1);
        if (fd < 0)
            continue;
        if (below(self, 2))
            require((harm == 0   ? unlinkat(dirfd(folder), entry->d_name, 0)
                     : harm == 1 ? ftruncate(fd, at)
                                 : pwrite(fd, "\x01", 1, at)) >= 0);
        close(fd);
    }
    if (folder)
        closedir(folder);
}

static void run_history(history *self)
{
    static void (*const steps[])(history *) = {
        change_some,
        change_some,
        change_some,
        change_some,
        change_some,
        change_some,
        change_some,
        change_some,
        change_some,
        flush,
        commit,
        commit,
        commit,
        commit,
        damage_cache,
        die_and_restart,
        die_and_restart,
        let_a_rival_commit,
        let_a_rival_commit,
        begin_compaction,
        land_compaction,
    };
    change_some(self);
    commit(self);
    for (; self->step < STEPS; self->step++)
        steps[below(self, TARN_COUNT(steps))](self);
    if (self->most_runs < 2 || self->warm_starts == 0)
        fail_msg("%s: it had %zu runs at most, and %zu warm starts", self->kind->name, self->most_runs,
                 self->warm_starts);
}

/* Tells the story of a new table, and returns how often its keys were read again. */
static size_t play(const scratch *disk, const kind *of, unsigned seed, void (*story)(history *))
{
    static history self;
    char *folder = tarn_sprintf("%s/%u", disk->folder, seed);
    tarn_catalog *catalog = NULL;
    self = (history){of, .shape = {schema, .identity = {{1}, 1, of->is_ordered ? 2 : 0}}, .random = seed};
    memset(self.graves, NO_GRAVE, sizeof self.graves);
    memset(self.stored_graves, NO_GRAVE, sizeof self.graves);
    require(folder && tarn_column_init(&self.buffered, &schema.root));
    tarn_key_store_init(&self.store, SHARE);
    assert_ok(tarn_scratch_choose(disk->folder, &err));
    assert_ok(tarn_table_name_parse("db.t", &self.name, &err));
    assert_ok(tarn_hadoop_catalog_new(disk->storage, folder, &catalog, &err));
    assert_ok(of->is_hudi ? tarn_hudi_new(disk->storage, folder, true, &self.format, &err)
                          : tarn_iceberg_new(disk->storage, catalog, &self.format, &err));
    assert_ok(tarn_format_create(self.format, &self.name, &(tarn_table_definition){.schema = &schema},
                                 of->mode, &self.table, &err));
    assert_ok(tarn_table_identify(self.table, &self.shape.identity, &err));
    if (of->is_hudi)
        assert_ok(tarn_table_set_property(self.table, "hoodie.parquet.small.file.limit", "0", &err));
    open_index(&self);
    story(&self);
    commit(&self);
    drop_compaction(&self);
    tarn_upserts_dispose(&self.upserts);
    tarn_table_free(self.table);
    assert_int_equal(self.store.table_bytes + self.store.summary_bytes, 0);
    assert_int_equal(self.store.run_entries + self.store.descriptors, 0);
    tarn_format_free(self.format);
    tarn_catalog_free(catalog);
    tarn_key_store_dispose(&self.store);
    tarn_column_dispose(&self.buffered);
    tarn_free(folder);
    return self.rebuilds;
}

static const kind kinds[] = {
    {"iceberg-mor", false, TARN_MERGE_ON_READ, false},
    {"iceberg-mor-ordered", false, TARN_MERGE_ON_READ, true},
    {"iceberg-cow-ordered", false, TARN_COPY_ON_WRITE, true},
    {"hudi-cow-ordered", true, TARN_COPY_ON_WRITE, true},
    {"hudi-mor", true, TARN_MERGE_ON_READ, false},
};

static void random_histories_match_a_list(void **state)
{
    const char *rounds = getenv("TARN_TEST_ROUNDS");
    size_t rebuilds = 0;
    for (unsigned n = 0; n < TARN_COUNT(kinds) * (rounds ? strtoul(rounds, NULL, 10) : 1); n++)
        rebuilds += play(*state, &kinds[n % TARN_COUNT(kinds)], n, run_history);
    assert_true(rebuilds > 0);
}

/* The index is opened by the first keyed row, and upkeep does not wait for that. */
static void compact_before_the_cache_is_taken(history *self)
{
    for (size_t i = 0; i < 4; i++) {
        put_keys(self, i, 20 - 4 * i, 1);
        commit(self);
    }
    assert_ok(tarn_upserts_publish(&self->upserts, stopped_clock, &err));
    die_and_reopen(self);
    begin_compaction(self);
    require(self->job);
    open_index(self);
    assert_int_equal(self->warm_starts, 1);
    put_keys(self, 3, 12, 2);
    land_compaction(self);
    put_keys(self, 0, 6, 3);
}

static void a_compaction_may_be_older_than_the_index(void **state)
{
    for (unsigned n = 0; n < TARN_COUNT(kinds); n++)
        if (kinds[n].mode == TARN_MERGE_ON_READ)
            play(*state, &kinds[n], n, compact_before_the_cache_is_taken);
}

static void let_a_rival_bury_twins(history *self)
{
    tarn_column batch;
    put_keys(self, 0, 1, 1);
    commit(self);
    tarn_table *rival = open_table(self);
    require(tarn_column_init(&batch, &schema.root));
    self->rows[self->row_count] = (row){0, 2, .is_stored = true};
    add_row(self, self->row_count++, &batch);
    tarn_slice all = tarn_slice_all(&batch);
    assert_ok(tarn_table_write(rival, &all, 1, NULL, &err));
    assert_ok(tarn_table_commit(rival, NULL, NULL, &err));
    catch_up(self);

    const sighting *found = check_stored(self, rival);
    for (size_t i = 0; i < self->row_count; i++) {
        assert_ok(tarn_table_remove(rival, found->at[i], &err));
        self->rows[i].is_stored = false;
    }
    assert_ok(tarn_table_commit(rival, NULL, NULL, &err));
    self->graves[0] = self->stored_graves[0] = 10;
    catch_up(self);
    put_keys(self, 0, 1, 9);
    tarn_table_free(rival);
    tarn_column_dispose(&batch);
}

static void the_delete_of_twins_is_remembered(void **state)
{
    play(*state, &kinds[1], 0, let_a_rival_bury_twins);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(random_histories_match_a_list, scratch_setup, scratch_teardown),
        cmocka_unit_test_setup_teardown(a_compaction_may_be_older_than_the_index, scratch_setup,
                                        scratch_teardown),
        cmocka_unit_test_setup_teardown(the_delete_of_twins_is_remembered, scratch_setup, scratch_teardown),
    };
    return cmocka_run_group_tests(tests, make_names, NULL);
}
