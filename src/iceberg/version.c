#include "iceberg/version.h"

#include <stdlib.h>
#include <strings.h>

#include "iceberg/lineage.h"

/* With the modes of a new table of a later version, Spark could delete nothing from it. */
static void forget_first_modes(tarn_iceberg_table *table)
{
    for (size_t i = 0; i < TARN_MODE_PROPERTY_COUNT; i++)
        if (!json_object_get(table->staged_properties, tarn_iceberg_mode_properties[i]))
            json_object_del(table->properties, tarn_iceberg_mode_properties[i]);
}

tarn_status tarn_iceberg_stage_version(tarn_iceberg_table *table, const char *value, tarn_error *err)
{
    int version = (int)strtol(value, NULL, 10), current = tarn_iceberg_format_version(table);
    if (table->base.exists && version < current)
        return tarn_fail(err, TARN_MISUSE, "%s has " TARN_VERSION_PROPERTY " %d, and cannot go back to %d",
                         table->name.text, current, version);
    if (!table->base.exists && version == 1)
        forget_first_modes(table);
    table->staged_version = version;
    table->base.hidden = version >= 3 ? &tarn_lineage_fields : NULL;
    return TARN_OK;
}

tarn_status tarn_iceberg_refuse_version_1(const tarn_iceberg_table *table, const char *feature,
                                          tarn_error *err)
{
    if (!table->base.exists)
        return tarn_fail(err, TARN_MISUSE, "%s needs format-version 2 or 3", feature);
    return tarn_fail(err, TARN_UNSUPPORTED,
                     "%s needs format-version 2, and %s has 1; upgrade it with tarn sql \"ALTER TABLE %s SET "
                     "TBLPROPERTIES ('format-version' = '2')\"",
                     feature, table->name.text, table->name.text);
}

tarn_status tarn_iceberg_check_mode(const tarn_iceberg_table *table, tarn_error *err)
{
    for (size_t i = 0; tarn_iceberg_format_version(table) == 1 && i < TARN_MODE_PROPERTY_COUNT; i++) {
        const char *mode = tarn_json_member_text(table->staged_properties, tarn_iceberg_mode_properties[i]);
        if (mode && strcasecmp(mode, tarn_iceberg_mode_name(TARN_MERGE_ON_READ)) == 0)
            return tarn_iceberg_refuse_version_1(table, mode, err);
    }
    return TARN_OK;
}
