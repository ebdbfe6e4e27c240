/* Creates a table, upserts into it, alters it, and reads it as Arrow arrays.
 *
 *     cc tables.c $(pkg-config --cflags --libs tarn) -o tables && ./tables */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <tarn/lake.h>

static tarn_error err;

static void check(tarn_status rc)
{
    if (rc == TARN_OK)
        return;
    fprintf(stderr, "%s\n", err.message);
    exit(EXIT_FAILURE);
}

/* Of a stream whose first column is a long with no nulls. */
static int64_t sum_of(struct ArrowArrayStream *rows)
{
    struct ArrowArray batch;
    int64_t sum = 0;
    int code;
    for (; (code = rows->get_next(rows, &batch)) == 0 && batch.release; batch.release(&batch))
        for (int64_t row = 0; row < batch.length; row++)
            sum += ((const int64_t *)batch.children[0]->buffers[1])[row];
    if (code != 0) {
        fprintf(stderr, "%s\n", rows->get_last_error(rows));
        exit(EXIT_FAILURE);
    }
    rows->release(rows);
    return sum;
}

int main(void)
{
    tarn_lake *lake;
    struct ArrowArrayStream rows;

    check(tarn_lake_open(NULL, &lake, &err));
    check(tarn_lake_execute(lake,
                            "CREATE TABLE shop.stock (sku string, units bigint);"
                            "INSERT INTO shop.stock VALUES ('bolt', 10), ('nut', 20)",
                            &err));

    /* Any Arrow stream would do as the source. */
    check(tarn_lake_query(lake, "SELECT 'nut' AS sku, 25L AS units", &rows, &err));
    check(tarn_lake_upsert(lake, "shop.stock", "sku", &rows, NULL, NULL, &err));
    check(tarn_lake_execute(lake, "ALTER TABLE shop.stock RENAME COLUMN units TO pieces", &err));
    check(tarn_lake_maintain(lake, "shop.stock", NULL, &err));

    check(tarn_lake_scan(lake, "shop.stock", (const char *[]){"columns", "pieces", NULL}, &rows, &err));
    printf("%" PRId64 " pieces\n", sum_of(&rows));
    tarn_lake_free(lake);
    return 0;
}
