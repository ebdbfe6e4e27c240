/* Warnings about runs that are allowed, but most likely not what was meant. */
#pragma once

#include "ingest/router.h"

/* Before the sink's table is created: whether the other format has one of that name. */
void tarn_advise_on_new_table(const tarn_sink *sink);
/* After the last message: whether all of them were for tables that are not selected. */
void tarn_advise_on_selection(const tarn_router *router, const tarn_warnings *warnings);
/* After a sample: the sections of the settings that none of its tables took. */
void tarn_advise_on_sections(const tarn_router *router, const tarn_warnings *warnings);
