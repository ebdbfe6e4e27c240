/* Keeps the locators of claimed segments valid from one commit, or one process, to another. See table.h. */
#pragma once

#include "hudi/writer.h"

/* The writer has just loaded its groups from `first_loaded` on, and those before are of an earlier commit,
 * `before`. Leaves each committed group once: the earlier one if its files are the same. */
TARN_NODISCARD tarn_status tarn_hudi_claims_carry_over(tarn_hudi_writer *writer, size_t first_loaded,
                                                       const tarn_hudi_time *before, tarn_error *err);

/* See tarn_table_ops. */
bool tarn_hudi_is_live(tarn_table *base, tarn_locator row);
void tarn_hudi_save_claims(const tarn_table *base, tarn_buf *out);
TARN_NODISCARD tarn_status tarn_hudi_reclaim(tarn_table *base, tarn_bytes saved, bool *taken,
                                             tarn_error *err);
