#include "maintain/policy.h"
#include "support/test.h"

enum {
    MB = 1 << 20,
    TARGET_BYTES = 128 * MB,
};

/* So many files that are alike. */
typedef struct batch {
    size_t count;
    tarn_file_facts facts;
} batch;

#define ROWS(rows_, deleted, bytes, age_)                                                                    \
    {                                                                                                        \
        TARN_FILE_OF_ROWS, .rows = (rows_), .deleted_rows = (deleted), .size_bytes = (bytes), .age = (age_)  \
    }
#define DELETES(kind, rows_)                                                                                 \
    {                                                                                                        \
        (kind), .rows = (rows_), .size_bytes = 1000                                                          \
    }
#define TINY ROWS(10, 0, 1000, 0)

static void add_files(tarn_survey *survey, batch files)
{
    for (size_t i = 0; i < files.count; i++) {
        tarn_file_facts *added = tarn_survey_add(survey);
        require(added);
        *added = files.facts;
    }
}

static void files_are_chosen_when_it_pays(void **state)
{
    static const struct {
        const char *name;
        tarn_zeal zeal;
        batch batches[3];
        const char *want; /* The size of each group, with "|" after the first job. */
    } cases[] = {
        {"a handful", TARN_ZEAL_BUSY, {{11, TINY}}, "|"},
        {"a dozen", TARN_ZEAL_BUSY, {{12, TINY}}, "12 |"},
        {"in a backlog", TARN_ZEAL_BACKLOG, {{47, TINY}, {1, ROWS(100000, 49000, 99L * MB, 20)}}, "|"},
        {"in a long backlog", TARN_ZEAL_BACKLOG, {{48, TINY}}, "48 |"},
        {"half deleted in a backlog", TARN_ZEAL_BACKLOG, {{1, ROWS(100000, 50000, MB, 20)}}, "1 |"},
        {"in two partitions", TARN_ZEAL_BUSY, {{6, TINY}, {6, {.partition = 1, .rows = 10}}}, "|"},
        {"beside a higher tier", TARN_ZEAL_BUSY, {{12, TINY}, {2, ROWS(120, 0, 9000, 0)}}, "12 |"},
        {"a cold partition", TARN_ZEAL_BUSY, {{3, ROWS(10, 0, 1000, 60)}}, "3 |"},
        {"up to the target", TARN_ZEAL_BUSY, {{13, ROWS(1000, 0, 30L * MB, 0)}}, "4 4 4 |"},
        {"large enough", TARN_ZEAL_FULL, {{20, ROWS(1000, 0, 70L * MB, 0)}}, "|"},
        {"many deleted", TARN_ZEAL_BUSY, {{1, ROWS(100000, 20001, MB, 20)}}, "1 |"},
        {"draining", TARN_ZEAL_BUSY, {{1, ROWS(100000, 50000, MB, 3)}}, "|"},
        {"no longer draining", TARN_ZEAL_IDLE, {{1, ROWS(100000, 50000, MB, 3)}}, "1 |"},
        {"narrow and old", TARN_ZEAL_BUSY, {{1, ROWS(1000000, 60000, 20L * MB, 100)}}, "1 |"},
        {"wide and old", TARN_ZEAL_BUSY, {{1, ROWS(1000000, 60000, 100L * MB, 100)}}, "|"},
        {"cheap to tidy", TARN_ZEAL_TIDY, {{3, ROWS(1000, 0, 40L * MB, 0)}}, "3 |"},
        {"dear to tidy", TARN_ZEAL_TIDY, {{6, ROWS(1000, 0, 40L * MB, 0)}}, "|"},
        {"too much for one job", TARN_ZEAL_FULL, {{3, ROWS(1000, 100, 600L * MB, 0)}}, "1 1 |1 "},
        {"a dozen delete files",
         TARN_ZEAL_BUSY,
         {{1, ROWS(9000, 120, MB, 20)}, {12, DELETES(TARN_FILE_OF_DELETES, 10)}},
         "12 |"},
        {"deletes of files that are gone",
         TARN_ZEAL_BUSY,
         {{1, ROWS(9000, 100, MB, 20)}, {2, DELETES(TARN_FILE_OF_DELETES, 9000)}},
         "2 |"},
        {"deletes of nothing", TARN_ZEAL_BUSY, {{1, DELETES(TARN_FILE_OF_DELETES, 0)}}, "1 |"},
        {"old deletes", TARN_ZEAL_TIDY, {{20, DELETES(TARN_FILE_OF_OLD_DELETES, 10)}}, "|"},
        {"old deletes on demand",
         TARN_ZEAL_FULL,
         {{1, DELETES(TARN_FILE_OF_OLD_DELETES, 10)}, {2, TINY}},
         "2 |1 "},
        {"impossible numbers", TARN_ZEAL_BUSY, {{12, ROWS(INT64_MAX, 0, INT64_MAX, INT64_MAX)}}, "|"},
    };
    (void)state;
    for (size_t i = 0; i < TARN_COUNT(cases); i++) {
        tarn_survey survey = {.target_bytes = TARGET_BYTES};
        tarn_choice choice = {0};
        tarn_buf got = {0};
        for (size_t b = 0; b < TARN_COUNT(cases[i].batches); b++)
            add_files(&survey, cases[i].batches[b]);
        require(tarn_choose_groups(&survey, cases[i].zeal, &choice));
        for (size_t g = 0; g <= choice.count; g++) {
            if (g == tarn_choice_first_job(&choice))
                tarn_buf_text(&got, "|");
            if (g < choice.count)
                tarn_buf_printf(&got, "%zu ", choice.groups[g].count);
        }
        assert_text(cases[i].name, tarn_buf_string(&got), cases[i].want);
        tarn_buf_dispose(&got);
        tarn_choice_dispose(&choice);
        tarn_survey_dispose(&survey);
    }
}

/* Returns the rows that it wrote. */
static int64_t merge(tarn_survey *survey, const tarn_choice *choice)
{
    int64_t written = 0;
    size_t kept = 0;
    for (const tarn_file_group *group = choice->groups; group && group < choice->groups + choice->count;
         group++) {
        tarn_file_facts merged = {0};
        for (size_t i = 0; i < group->count; i++) {
            merged.rows += group->files[i].rows;
            merged.size_bytes += group->files[i].size_bytes;
            survey->files[group->files[i].id].rows = 0;
        }
        written += merged.rows;
        add_files(survey, (batch){1, merged});
    }
    for (size_t i = 0; i < survey->count; i++)
        if (survey->files[i].rows > 0)
            survey->files[kept++] = survey->files[i];
    survey->count = kept;
    return written;
}

static void appends_leave_few_files_and_are_seldom_rewritten(void **state)
{
    enum {
        COMMITS = 20000
    };
    tarn_survey survey = {.target_bytes = TARGET_BYTES};
    int64_t written = 0;
    size_t most_files = 0;
    (void)state;
    for (int commit = 0; commit < COMMITS; commit++) {
        tarn_choice choice = {0};
        add_files(&survey, (batch){1, TINY});
        for (size_t i = 0; i < survey.count; i++)
            survey.files[i].id = i;
        most_files = TARN_MAX(most_files, survey.count);
        require(tarn_choose_groups(&survey, TARN_ZEAL_BUSY, &choice));
        written += merge(&survey, &choice);
        tarn_choice_dispose(&choice);
    }
    assert_in_range(most_files, 12, 32);
    assert_in_range(written / COMMITS / 10, 1, 5);
    tarn_survey_dispose(&survey);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(files_are_chosen_when_it_pays),
        cmocka_unit_test(appends_leave_few_files_and_are_seldom_rewritten),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
