#include "storage/scratch.h"
#include "support/scratch.h"
#include "table/sorter.h"

enum {
    ROWS = 20000,
    BATCH_ROWS = 50,
    NULL_RANK = 1000, /* Above the values, which stands for nulls last. */
};

typedef struct checker {
    bool descending, nulls_first;
    int64_t last_rank, last_ordinal;
    size_t count;
} checker;

static tarn_value value_at(int64_t ordinal)
{
    return (tarn_value){tarn_type_of(TARN_LONG), ordinal % 17 == 0, .integer = ordinal * 7919 % 601 - 300};
}

static tarn_status check_rows(void *context, tarn_slice rows, tarn_error *err)
{
    checker *self = context;
    (void)err;
    for (size_t i = 0; i < rows.count; i++, self->count++) {
        size_t row = tarn_slice_row(&rows, i);
        tarn_value value = tarn_column_value(tarn_column_child(rows.batch, 1), row);
        int64_t ordinal = tarn_column_value(tarn_column_child(rows.batch, TARN_ORDINAL_ID), row).integer;
        int64_t rank = value.null ? (self->nulls_first ? -NULL_RANK : NULL_RANK)
                                  : value.integer * (self->descending ? -1 : 1);
        require(value.null == value_at(ordinal).null &&
                (value.null || value.integer == value_at(ordinal).integer));
        require(rank > self->last_rank || (rank == self->last_rank && ordinal > self->last_ordinal));
        self->last_rank = rank;
        self->last_ordinal = ordinal;
    }
    return TARN_OK;
}

static void rows_come_in_order_in_any_memory(void **state)
{
    static const struct {
        const char *name;
        size_t memory_bytes;
        bool descending, nulls_first;
    } cases[] = {
        {"in memory", 64 << 20, false, false},
        {"a few runs", 256 << 10, true, false},
        {"more runs than one merge takes", 4 << 10, false, true},
    };
    tarn_field column = {1, "n", .type = {.kind = TARN_LONG}};
    const tarn_field shape = {.type = {.kind = TARN_STRUCT}, .children = &column, .child_count = 1};
    const atomic_bool cancelled = false;
    assert_ok(tarn_scratch_choose(((const scratch *)*state)->folder, &err));
    for (size_t i = 0; i < TARN_COUNT(cases); i++) {
        tarn_sort_field by = {.source_id = 1, cases[i].descending, cases[i].nulls_first};
        checker seen = {by.descending, by.nulls_first, .last_rank = INT64_MIN};
        tarn_sorter *sorter =
            tarn_sorter_new(&shape, (tarn_sort_order){&by, 1}, cases[i].memory_bytes, &cancelled);
        tarn_column batch;
        require(sorter && tarn_column_init(&batch, &shape));
        for (int64_t ordinal = 0; ordinal < ROWS; ordinal++) {
            tarn_value value = value_at(ordinal);
            require(tarn_column_add_value(&batch.children[0], &value));
            if (++batch.length < BATCH_ROWS)
                continue;
            assert_ok(tarn_sorter_add(sorter, tarn_slice_all(&batch), &err));
            tarn_column_truncate(&batch, 0);
        }
        assert_ok(tarn_sorter_drain(sorter, check_rows, &seen, &err));
        if (seen.count != ROWS)
            fail_msg("%s: %zu rows", cases[i].name, seen.count);
        tarn_column_dispose(&batch);
        tarn_sorter_free(sorter);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(rows_come_in_order_in_any_memory, scratch_setup, scratch_teardown),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
