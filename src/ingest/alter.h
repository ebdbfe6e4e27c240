/* How a table's columns follow the source's ALTER TABLE. */
#pragma once

#include "event/ddl.h"
#include "ingest/sink.h"

/* The sink has a table. */
TARN_NODISCARD tarn_status tarn_sink_alter(tarn_sink *sink, const tarn_ddl_step *step, tarn_error *err);
/* Takes a statement that the table has had before. Warns if the rows that were repeated with it cannot be
 * told from later ones. The sink has a table. */
void tarn_sink_doubt_repeats(const tarn_sink *sink, const tarn_ddl_step *step);
/* Gives another name to each column of `draft` that has that of a partition field made from a different one.
 * The source's name stays as its alias. The sink has a table. False if memory ran out. */
TARN_NODISCARD bool tarn_sink_avoid_partition_names(const tarn_sink *sink, tarn_field *draft);
/* Lets a row from before a rename, which has come late or again, fill the renamed columns. */
TARN_NODISCARD tarn_status tarn_sink_recall_names(tarn_sink *sink, const tarn_event_row *row,
                                                  tarn_error *err);
