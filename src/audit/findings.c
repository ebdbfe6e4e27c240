#include "audit/findings.h"

#include <stdlib.h>

#include "base/runtime.h"

enum {
    MOST_WAITING = 4096
};

void tarn_findings_dispose(tarn_findings *findings)
{
    tarn_free(findings->items);
    tarn_arena_dispose(&findings->texts);
    *findings = (tarn_findings){.observer = findings->observer};
}

static bool keep(tarn_findings *findings, const char **text)
{
    return !*text || (*text = tarn_arena_copy(&findings->texts, tarn_bytes_of(*text)));
}

tarn_status tarn_findings_add(tarn_findings *findings, tarn_finding finding, tarn_error *err)
{
    if (findings->count == MOST_WAITING)
        tarn_findings_flush(findings);
    if (!keep(findings, &finding.table) || !keep(findings, &finding.key) ||
        !keep(findings, &finding.source) || !keep(findings, &finding.detail) ||
        !TARN_RESERVE(findings->items, findings->capacity, findings->count + 1))
        return tarn_nomem(err);
    findings->items[findings->count++] = finding;
    return TARN_OK;
}

static int compare_texts(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) : !a - !b;
}

static int by_place(const void *left, const void *right)
{
    const tarn_finding *a = left, *b = right;
    int order = compare_texts(a->table, b->table);
    order = order ? order : compare_texts(a->source, b->source);
    order = order ? order : (a->partition > b->partition) - (a->partition < b->partition);
    order = order ? order : (a->offset > b->offset) - (a->offset < b->offset);
    order = order ? order : (a->row > b->row) - (a->row < b->row);
    return order ? order : compare_texts(a->key, b->key);
}

void tarn_findings_flush(tarn_findings *findings)
{
    const tarn_verify_observer *observer = findings->observer;
    if (findings->count > 0)
        qsort(findings->items, findings->count, sizeof *findings->items, by_place);
    for (size_t i = 0; observer->found && i < findings->count; i++)
        observer->found(observer->context, &findings->items[i]);
    tarn_findings_dispose(findings);
}
