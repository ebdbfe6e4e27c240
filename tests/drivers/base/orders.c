/* orders COUNT: prints the benchmark's Canal stream (tests/tools/workload.py), for sizes that Python would
 * take too long over. Then, on standard error, the final table's count of rows and its sums of id and rev. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "base/buf.h"
#include "base/hash.h"
#include "base/runtime.h"

enum {
    YEAR_START = 1704067200,
    YEAR_SECONDS = 366 * 86400,
};

static const char *const statuses[] = {"new", "paid", "packed", "shipped", "returned"};
static const char *const cities[] = {"Oslo", "Lima", "Pune", "苏州", "São Paulo", "Kyiv", "Accra", "Perth"};
static const char *const words[] = {"gift",    "wrap",   "leave", "at",   "door", "call",  "first",
                                    "fragile", "second", "floor", "blue", "gate", "after", "six"};

typedef struct order {
    uint32_t id, rev;
} order;

static uint64_t draw(uint64_t number, uint64_t salt, uint64_t bound)
{
    return tarn_hash(tarn_bytes_over((uint64_t[]){number, salt}, 2 * sizeof number)) % bound;
}

/* printf would be most of the work. */
static void put(tarn_buf *out, const char *before, uint64_t number, size_t least_digits)
{
    char digits[20];
    size_t count = 0;
    for (; number > 0 || count < least_digits; number /= 10)
        digits[sizeof digits - ++count] = (char)('0' + number % 10);
    tarn_buf_text(out, before);
    tarn_buf_append(out, digits + sizeof digits - count, count);
}

static void put_time(tarn_buf *out, const char *before, time_t seconds)
{
    struct tm parts;
    gmtime_r(&seconds, &parts);
    put(out, before, (uint64_t)parts.tm_year + 1900, 4);
    put(out, "-", (uint64_t)parts.tm_mon + 1, 2);
    put(out, "-", (uint64_t)parts.tm_mday, 2);
    put(out, " ", (uint64_t)parts.tm_hour, 2);
    put(out, ":", (uint64_t)parts.tm_min, 2);
    put(out, ":", (uint64_t)parts.tm_sec, 2);
}

static void put_row(tarn_buf *out, order row, uint64_t count)
{
    put(out, "{\"id\":\"", row.id, 1);
    put(out, "\",\"rev\":\"", row.rev, 1);
    put(out, "\",\"user_id\":\"", draw(row.id, 1, 1000000), 1);
    put(out, "\",\"sku\":\"SKU-", draw(row.id, 2, 50000), 5);
    put(out, "\",\"qty\":\"", 1 + draw(row.rev, 3, 20), 1);
    put(out, "\",\"amount\":\"", draw(row.id, 4, 9000), 1);
    put(out, ".", draw(row.id, 5, 100), 2);
    put(out, "\",\"weight\":\"", draw(row.id, 6, 40), 1);
    put(out, ".", draw(row.id, 7, 1000), 3);
    tarn_buf_text(out, "\",\"status\":\"");
    tarn_buf_text(out, statuses[row.rev == row.id ? 0 : draw(row.rev, 8, TARN_COUNT(statuses))]);
    tarn_buf_text(out, "\",\"city\":\"");
    tarn_buf_text(out, cities[draw(row.id, 9, TARN_COUNT(cities))]);
    bool has_note = draw(row.id, 10, 10) < 6;
    tarn_buf_text(out, has_note ? "\",\"note\":\"" : "\",\"note\":null");
    for (uint64_t i = 0; has_note && i < 5; i++) {
        tarn_buf_text(out, words[draw(row.id, 11 + i, TARN_COUNT(words))]);
        tarn_buf_byte(out, i < 4 ? ' ' : '"');
    }
    put_time(out, ",\"create_time\":\"", (time_t)(YEAR_START + (uint64_t)row.id * YEAR_SECONDS / count));
    put_time(out, "\",\"modify_time\":\"", (time_t)(YEAR_START + (uint64_t)row.rev * YEAR_SECONDS / count));
}

static void put_message(tarn_buf *out, const char *type, order row, uint64_t number, uint64_t count)
{
    uint64_t now_ms = (YEAR_START + number * YEAR_SECONDS / count) * 1000;
    tarn_buf_text(out, "{\"data\":[");
    put_row(out, row, count);
    put(out, "\"}],\"database\":\"shop\",\"es\":", now_ms, 1);
    put(out, ",\"id\":", number, 1);
    tarn_buf_text(
        out, ",\"isDdl\":false,\"mysqlType\":{\"id\":\"bigint\",\"rev\":\"bigint\",\"user_id\":\"bigint\","
             "\"sku\":\"varchar(16)\",\"qty\":\"int\",\"amount\":\"decimal(12,2)\",\"weight\":\"double\","
             "\"status\":\"varchar(16)\",\"city\":\"varchar(32)\",\"note\":\"varchar(255)\","
             "\"create_time\":\"timestamp\",\"modify_time\":\"timestamp\"},\"old\":");
    tarn_buf_text(out, strcmp(type, "UPDATE") != 0 ? "null"
                                                   : "[{\"rev\":\"1000000\",\"qty\":\"1\",\"status\":\"new\","
                                                     "\"modify_time\":\"2024-01-01 00:00:00\"}]");
    put(out,
        ",\"pkNames\":[\"id\"],\"sql\":\"\",\"sqlType\":{\"id\":-5,\"rev\":-5,\"user_id\":-5,\"sku\":12,"
        "\"qty\":4,"
        "\"amount\":3,\"weight\":8,\"status\":12,\"city\":12,\"note\":12,\"create_time\":93,\"modify_time\":"
        "93},"
        "\"table\":\"orders\",\"ts\":",
        now_ms + 140, 1);
    tarn_buf_text(out, ",\"type\":\"");
    tarn_buf_text(out, type);
    tarn_buf_text(out, "\"}\n");
}

int main(int argc, char **argv)
{
    uint32_t count = argc == 2 ? (uint32_t)strtoul(argv[1], NULL, 10) : 0, live = 0;
    order *rows = tarn_alloc(count, sizeof *rows);
    tarn_buf out = {0};
    uint64_t ids = 0, revs = 0;
    bool ok = rows && count > 0;
    for (uint32_t n = 1; ok && n <= count; n++) {
        uint64_t chance = live > 0 ? draw(n, 20, 100) : 0;
        order *row = &rows[chance < 70 ? live++ : draw(n, 21, live)];
        if (chance < 95)
            *row = (order){chance < 70 ? n : row->id, n};
        put_message(&out, chance < 70 ? "INSERT" : chance < 95 ? "UPDATE" : "DELETE", *row, n, count);
        if (chance >= 95)
            *row = rows[--live];
        if (out.size >= 1 << 18 || n == count) {
            ok = !out.failed && fwrite(out.data, out.size, 1, stdout) == 1;
            out.size = 0;
        }
    }
    for (uint32_t i = 0; ok && i < live; i++) {
        ids += rows[i].id;
        revs += rows[i].rev;
    }
    fprintf(stderr, "%" PRIu32 " %" PRIu64 " %" PRIu64 "\n", live, ids, revs);
    tarn_buf_dispose(&out);
    tarn_free(rows);
    return ok ? 0 : 1;
}
