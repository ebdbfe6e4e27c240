/* Random histories of one handle and a rival, checked against a plain set of ids. Rows are removed by
 * locators that are as old as the contract allows, so those must outlive every kind of rewrite. So must row
 * ids. */
#include "contract/iceberg/fixture.h"

enum {
    HISTORIES = 12,
    STEPS = 150,
};

typedef struct history {
    warehouse place;
    tarn_table *table;
    rows known;
    bool staged[MAX_ID];           /* Written since the last commit. */
    bool removed[MAX_ID];          /* By this handle. */
    bool committed[MAX_ID];        /* What other handles should see. */
    tarn_value lineage[MAX_ID][2]; /* What each row's hidden columns first held, or zeroed. */
    int version;
    bool truncated;
    size_t next_id;
    unsigned random;
} history;

static size_t below(history *self, size_t bound)
{
    return (size_t)rand_r(&self->random) % bound;
}

static void write_some(history *self)
{
    size_t count = 1 + below(self, 20);
    assert_ok(try_write(self->table, self->next_id, count, &self->known, &err));
    memset(self->staged + self->next_id, true, count);
    self->next_id += count;
}

static void remove_some(history *self)
{
    size_t one_in = 2 + below(self, 10);
    for (size_t id = 0; id < self->next_id; id++)
        if (self->known.live[id] && below(self, one_in) == 0) {
            assert_ok(try_remove(self->table, &self->known, id, &err));
            assert_false(tarn_table_is_live(self->table, self->known.at[id]));
            self->removed[id] = true;
        }
}

static void check_handle(history *self)
{
    rows found;
    assert_ok(try_scan(self->table, TARN_VIEW_STAGED, &found, &err));
    for (size_t id = 0; id < MAX_ID; id++)
        if (found.live[id] != self->known.live[id] || (found.live[id] && found.at[id] != self->known.at[id]))
            fail_msg("row %zu is lost, back, or has another locator", id);
}

static tarn_status check_lineage_of(void *context, tarn_slice slice, const tarn_locator *locators, bool *stop,
                                    tarn_error *err)
{
    history *self = context;
    (void)locators;
    (void)stop;
    (void)err;
    for (size_t i = 0; i < slice.count; i++) {
        size_t row = tarn_slice_row(&slice, i),
               id = (size_t)tarn_column_value(slice.batch->children, row).integer;
        for (size_t c = 0; c < TARN_COUNT(self->lineage[id]); c++) {
            tarn_value value = tarn_column_value(&slice.batch->children[1 + c], row),
                       *first = &self->lineage[id][c];
            if (value.null || (first->type.kind == TARN_LONG && first->integer != value.integer))
                fail_msg("row %zu has lost its lineage", id);
            *first = value;
        }
    }
    return TARN_OK;
}

static void check_lineage(history *self, tarn_table *table)
{
    require(table->hidden && table->hidden->child_count == 2);
    tarn_field wanted[] = {table->schema.root.children[ID], table->hidden->children[0],
                           table->hidden->children[1]};
    const tarn_field columns = {.type = {.kind = TARN_STRUCT}, .children = wanted, .child_count = 3};
    assert_ok(tarn_table_scan(
        table,
        &(tarn_scan){
            .view = TARN_VIEW_COMMITTED, .columns = &columns, .visit = check_lineage_of, .context = self},
        &err));
}

static void check_row_ids_differ(const history *self)
{
    for (size_t a = 0; a < self->next_id; a++)
        for (size_t b = 0; self->lineage[a]->type.kind == TARN_LONG && b < a; b++)
            if (self->lineage[b]->type.kind == TARN_LONG &&
                self->lineage[a]->integer == self->lineage[b]->integer)
                fail_msg("rows %zu and %zu have had one row id", a, b);
}

static void commit_and_check(history *self)
{
    rows found;
    commit(self->table, "state");
    self->truncated = false;
    memset(self->staged, false, sizeof self->staged);
    memcpy(self->committed, self->known.live, sizeof self->committed);
    read_afresh(&self->place, &found);
    assert_memory_equal(found.live, self->committed, sizeof found.live);
    if (self->version < 3)
        return;
    tarn_table *fresh = open_table(&self->place);
    check_lineage(self, fresh);
    tarn_table_free(fresh);
    if (below(self, 3) == 0)
        check_lineage(self, self->table);
}

/* A row keeps its locator, or else that is dead and the row is among the unclaimed ones. */
static void follow_rows(history *self)
{
    rows found;
    assert_ok(try_scan(self->table, TARN_VIEW_UNCLAIMED, &found, &err));
    for (size_t id = 0; id < self->next_id; id++) {
        bool is_kept = self->known.live[id] && tarn_table_is_live(self->table, self->known.at[id]);
        bool is_in_table = self->staged[id] || (self->committed[id] && !self->truncated);
        if (found.live[id] && self->removed[id])
            assert_ok(try_remove(self->table, &found, id, &err));
        if (is_kept + found.live[id] != (is_in_table && !self->removed[id]))
            fail_msg("row %zu is known %d times", id, is_kept + found.live[id]);
        self->known.live[id] = is_kept || found.live[id];
        self->known.at[id] = found.live[id] ? found.at[id] : self->known.at[id];
    }
    assert_int_equal(count_rows(self->table, TARN_VIEW_UNCLAIMED), 0);
}

static void catch_up(history *self)
{
    bool changed = false;
    assert_fails(tarn_table_commit(self->table, NULL, &(tarn_commit_report){0}, &err), TARN_CONFLICT, "");
    assert_ok(tarn_table_refresh(self->table, &changed, &err));
    assert_true(changed);
    follow_rows(self);
}

/* A new handle takes over the locators, and has no row to read for them. */
static void restart(history *self)
{
    tarn_buf claims = {0};
    bool taken = false;
    commit_and_check(self);
    tarn_table_save_claims(self->table, &claims);
    tarn_table_free(self->table);
    self->table = open_table(&self->place);
    if (below(self, 2))
        count_rows(self->table, TARN_VIEW_COMMITTED);
    assert_ok(tarn_table_reclaim(self->table, tarn_buf_bytes(&claims), &taken, &err));
    assert_int_equal(taken, memchr(self->known.live, true, MAX_ID) != NULL);
    assert_int_equal(count_rows(self->table, TARN_VIEW_UNCLAIMED), 0);
    follow_rows(self);
    tarn_buf_dispose(&claims);
}

static void let_a_rival_commit(history *self)
{
    tarn_table *rival = open_table(&self->place);
    rows theirs;
    assert_ok(try_scan(rival, TARN_VIEW_COMMITTED, &theirs, &err));
    assert_ok(try_write(rival, self->next_id, 5, &theirs, &err));
    self->next_id += 5;
    for (size_t id = 0; id < self->next_id; id += 1 + below(self, 9))
        if (theirs.live[id])
            assert_ok(try_remove(rival, &theirs, id, &err));
    commit(rival, NULL);
    tarn_table_free(rival);
    memcpy(self->committed, theirs.live, sizeof self->committed);
    catch_up(self);
}

static void change_mode(history *self)
{
    const char *mode = below(self, 2) || self->version == 1 ? "copy-on-write" : "merge-on-read";
    assert_ok(tarn_table_set_property(self->table, "write.delete.mode", mode, &err));
}

static void retype(history *self)
{
    bool is_long = self->table->schema.root.children[AMOUNT].type.kind == TARN_LONG;
    assert_ok(try_retype(self->table, AMOUNT, is_long ? TARN_STRING : TARN_LONG, &err));
}

static void sometimes_truncate(history *self)
{
    if (below(self, 3) > 0)
        return;
    assert_ok(tarn_table_truncate(self->table, &err));
    self->known = (rows){0};
    memset(self->staged, false, sizeof self->staged);
    self->truncated = true;
}

static void set_version(history *self, int version)
{
    self->version = version;
    assert_ok(
        tarn_table_set_property(self->table, "format-version", (char[]){(char)('0' + version), 0}, &err));
}

static void run_history(const scratch *disk, unsigned number)
{
    /* The format's version at the start, and from half way on. */
    static const int versions[][2] = {{2, 2}, {3, 3}, {2, 3}, {1, 2}, {1, 3}};
    const int *version = versions[number % TARN_COUNT(versions)];
    static void (*const steps[])(history *) = {
        write_some,   write_some,         write_some,         write_some,       remove_some, remove_some,
        remove_some,  commit_and_check,   commit_and_check,   commit_and_check, change_mode, retype,
        check_handle, let_a_rival_commit, sometimes_truncate, restart,
    };
    char *folder = tarn_sprintf("%s/%u", disk->folder, number);
    history self = {.random = number};
    require(folder);
    assert_ok(warehouse_init(&self.place, disk->storage, folder, &err));
    self.table = create_table(&self.place, number % 2 ? "part" : "", TARN_MODE_DEFAULT);
    if (number % 4 < 2)
        assert_ok(tarn_table_set_property(self.table, "commit.manifest.min-count-to-merge", "4", &err));
    if (number % 3 == 0)
        assert_ok(tarn_table_set_property(self.table, "commit.manifest.target-size-bytes", "1", &err));
    set_version(&self, version[0]);
    commit_and_check(&self);
    for (size_t i = 0; i < STEPS; i++) {
        if (i == STEPS / 2)
            set_version(&self, version[1]);
        steps[below(&self, TARN_COUNT(steps))](&self);
    }
    commit_and_check(&self);
    check_handle(&self);
    check_row_ids_differ(&self);
    tarn_table_free(self.table);
    warehouse_dispose(&self.place);
    tarn_free(folder);
}

static void random_histories_match_a_set(void **state)
{
    for (unsigned number = 0; number < HISTORIES; number++)
        run_history(*state, number);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(random_histories_match_a_set, scratch_setup, scratch_teardown),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
