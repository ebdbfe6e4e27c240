#include "ingest/advice.h"

#include <fnmatch.h>

void tarn_advise_on_new_table(const tarn_sink *sink)
{
    const tarn_warehouse *warehouse = sink->run->warehouse;
    tarn_table *twin = NULL;
    if (warehouse->other_format && !sink->name.location &&
        tarn_format_open(warehouse->other_format, &sink->name, TARN_MODE_DEFAULT, &twin, &(tarn_error){0}) ==
            TARN_OK &&
        !tarn_table_property(twin, TARN_MIRROR_PROPERTY))
        tarn_warn(
            &sink->run->warnings,
            "%s exists in the format %s, and is now made a second time in %s; to go on with the first, give "
            "--format %s",
            sink->name.text, warehouse->other_format->name, warehouse->format->name,
            warehouse->other_format->name);
    tarn_table_free(twin);
}

void tarn_advise_on_selection(const tarn_router *router, const tarn_warnings *warnings)
{
    if (router->by_name.count == 0 && router->last_excluded.text[0])
        tarn_warn(warnings, "no message was for a table that is selected; one was for %s",
                  router->last_excluded.text);
}

static bool matches_a_table(const tarn_router *router, const char *glob)
{
    for (size_t i = 0; i < router->count; i++)
        if (router->routes[i]->sink && fnmatch(glob, router->routes[i]->sink->name.text, 0) == 0)
            return true;
    return false;
}

/* The first rule is for all tables, and one with `into` goes by the source's name. */
void tarn_advise_on_sections(const tarn_router *router, const tarn_warnings *warnings)
{
    const tarn_ingest_settings *settings = router->run->settings;
    for (size_t i = 1; router->by_name.count > 0 && i < settings->rule_count; i++)
        if (!settings->rules[i].into.text[0] && !matches_a_table(router, settings->rules[i].glob))
            tarn_warn(warnings, "the section %s matches no db.table of the sample", settings->rules[i].glob);
}
