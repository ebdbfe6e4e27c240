#include "api/nearest.h"

#include <ctype.h>

enum {
    MAX_WORD = 40
};

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Optimal string alignment: an insertion, a deletion, a change or a swap of neighbours costs one. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t a_size = strnlen(a, MAX_WORD), b_size = strnlen(b, MAX_WORD);
    size_t cost[MAX_WORD + 1][MAX_WORD + 1] = {{0}};
    for (size_t i = 0; i <= a_size; i++) {
        for (size_t j = 0; j <= b_size; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            size_t best = cost[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]);
            best = TARN_MIN(best, TARN_MIN(cost[i - 1][j], cost[i][j - 1]) + 1);
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) && same_letter(a[i - 2], b[j - 1]))
                best = TARN_MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    }
    return cost[a_size][b_size];
}

void tarn_nearest_consider(tarn_nearest *nearest, const char *candidate)
{
    size_t size = strnlen(nearest->typed, MAX_WORD), distance = edit_distance(nearest->typed, candidate);
    if (size >= 3 && strcasestr(candidate, nearest->typed))
        distance = TARN_MIN(distance, 2); /* An abbreviation, as "timezone" is of "source-timezone". */
    else if (distance > size / 2)
        return;
    if (!nearest->best || distance < nearest->distance) {
        nearest->best = candidate;
        nearest->distance = distance;
    }
}
