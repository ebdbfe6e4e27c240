/* One try at storing a sack's open letters: they pass through an ingest's own intake, into the real tables.
 */
#pragma once

#include "audit/scout.h"

/* Settles or leaves each open letter. `scout` is NULL if the sources were not read.
 *
 * TARN_CONFLICT  Another writer came first. The letters of the tables that did not commit are still open. */
TARN_NODISCARD tarn_status tarn_redeliver(const tarn_warehouse *warehouse,
                                          const tarn_ingest_settings *settings, const tarn_observer *observer,
                                          tarn_sack *sack, tarn_scout *scout, tarn_lock *lock,
                                          tarn_error *err);
