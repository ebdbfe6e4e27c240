/* MySQL's statements, as change streams carry them. */
#include "event/ddl.h"

#include "fuzz/fuzz.h"

static void start(fuzz_seed_fn seed)
{
    seed(tarn_bytes_of("/*!50100 ALTER */ TABLE `d`.`_t_gho` CHANGE a b ENUM('x''y') FIRST, DROP c, "
                       "ADD (e TEXT, f INT), RENAME COLUMN g TO h, RENAME TO u, DROP PARTITION p; -- c\n"
                       "RENAME TABLE a TO _a_old, d.b TO a; DROP TABLE IF EXISTS a, \"b\"; # c"));
    TARN_ASSERT(fuzz_each_file("tests/cases/*/source.sql", seed) > 0);
}

static void take(tarn_bytes text)
{
    tarn_ddl ddl = {0};
    FUZZ_OK(tarn_ddl_parse(text, &ddl, &err));
    for (size_t i = 0; i < ddl.count; i++) {
        const tarn_ddl_step *step = &ddl.steps[i];
        TARN_ASSERT(step->table.name && step->old_names.count == step->new_names.count);
        TARN_ASSERT(step->text.size == 0 || (step->text.data >= text.data &&
                                             step->text.data + step->text.size <= text.data + text.size));
        tarn_bytes name = tarn_bytes_of(step->table.name);
        TARN_ASSERT(tarn_ddl_original_of(name).size <= name.size);
        tarn_ddl_is_discard(name);
    }
    tarn_ddl_dispose(&ddl);
}

const fuzz_target fuzz_ddl = {"ddl", start, take, .mutations = 1000};
