#include "mutants.h"

#include "catalog/requirements.h"
#include "catalog/updates.h"
#include "hudi/instants.h"
#include "ingest/positions.h"
#include "wrap.h"

const char *const sim_mutant_names[SIM_MUTANT_COUNT] = {
    "none", "fence", "file-sync", "folder-sync", "iceberg-conflict-check", "hudi-conflict-check"};

static sim_mutant current;

bool sim_mutant_fits(sim_mutant mutant, const sim_scenario *scenario)
{
    if (mutant == SIM_NO_FILE_SYNC || mutant == SIM_NO_FOLDER_SYNC)
        return scenario->store == SIM_DISK;
    sim_format format = mutant == SIM_NO_HUDI_CONFLICT_CHECK ? SIM_HUDI : SIM_ICEBERG;
    return scenario->copies > 1 && (mutant == SIM_NO_FENCE || scenario->format == format);
}

void sim_mutate(sim_mutant mutant)
{
    current = mutant;
}

bool sim_is_mutant(sim_mutant mutant)
{
    return current == mutant;
}

SIM_WRAP(bool, tarn_positions_agree, const tarn_positions *a, const tarn_positions *b,
         const tarn_stream *stream)
{
    return current == SIM_NO_FENCE || real_tarn_positions_agree(a, b, stream);
}

SIM_WRAP(tarn_status, tarn_requirements_check, const tarn_change *change, const json_t *metadata,
         tarn_error *err)
{
    return current == SIM_NO_ICEBERG_CONFLICT_CHECK ? TARN_OK
                                                    : real_tarn_requirements_check(change, metadata, err);
}

/* The catalog would still refuse a sequence number that is taken. */
SIM_WRAP(tarn_status, tarn_updates_apply, const tarn_catalog_entry *base, const json_t *updates, json_t **out,
         tarn_error *err)
{
    if (current == SIM_NO_ICEBERG_CONFLICT_CHECK && base)
        json_object_del(base->metadata, "last-sequence-number");
    return real_tarn_updates_apply(base, updates, out, err);
}

SIM_WRAP(bool, tarn_hudi_commits_differ, const tarn_buf *before, const tarn_buf *now)
{
    return current != SIM_NO_HUDI_CONFLICT_CHECK && real_tarn_hudi_commits_differ(before, now);
}
