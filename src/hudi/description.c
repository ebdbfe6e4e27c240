#include "hudi/description.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/runtime.h"
#include "base/utf8.h"
#include "hudi/instants.h"
#include "hudi/keys.h"
#include "hudi/mapping.h"

#define METADATA_PARTITIONS "hoodie.table.metadata.partitions"

bool tarn_hudi_choose_generator(tarn_hudi_properties *properties)
{
    const char *partitions = tarn_hudi_properties_text(properties, TARN_HUDI_PARTITION_FIELDS);
    bool is_complex =
        strchr(partitions, ',') || strchr(tarn_hudi_properties_text(properties, TARN_HUDI_KEY_FIELDS), ',');
    return tarn_hudi_properties_set(properties, TARN_HUDI_GENERATOR,
                                    !partitions[0] ? TARN_HUDI_FLAT_GENERATOR
                                    : is_complex   ? TARN_HUDI_COMPLEX_GENERATOR
                                                   : TARN_HUDI_SIMPLE_GENERATOR);
}

bool tarn_hudi_describe(const tarn_table_name *name, bool merges_on_read, tarn_hudi_properties *out)
{
    const char *const entries[][2] = {
        {"hoodie.table.name", name->table},
        {"hoodie.database.name", name->database},
        {"hoodie.table.type", merges_on_read ? "MERGE_ON_READ" : "COPY_ON_WRITE"},
        {"hoodie.table.version", "6"},
        {"hoodie.timeline.layout.version", "1"},
        {"hoodie.table.timeline.timezone", "UTC"},
        {"hoodie.archivelog.folder", "archived"},
        {TARN_HUDI_PAYLOAD, TARN_HUDI_COMMIT_PAYLOAD},
        {"hoodie.datasource.write.drop.partition.columns", "false"},
        {TARN_HUDI_HIVE_STYLE, "true"},
        {TARN_HUDI_URL_ENCODE, "true"},
    };
    char checksum[16];
    for (size_t i = 0; i < TARN_COUNT(entries); i++)
        if (!tarn_hudi_properties_set(out, entries[i][0], entries[i][1]))
            return false;
    snprintf(checksum, sizeof checksum, "%" PRIu32, tarn_hudi_properties_checksum(out));
    return tarn_hudi_properties_set(out, "hoodie.table.checksum", checksum);
}

static bool list_columns(tarn_hudi_properties *properties, const char *key, const tarn_field *stored,
                         const int32_t *ids, size_t count)
{
    tarn_buf list = {0};
    for (size_t i = 0; i < count; i++) {
        tarn_buf_text(&list, i > 0 ? "," : "");
        tarn_hudi_spell_path(stored, ids[i], &list);
    }
    const char *text = tarn_buf_string(&list);
    bool ok = !list.failed && (count == 0 || tarn_hudi_properties_set(properties, key, text));
    tarn_buf_dispose(&list);
    return ok;
}

bool tarn_hudi_describe_key(tarn_hudi_properties *properties, const tarn_field *stored, const int32_t *ids,
                            size_t count, int32_t order_id)
{
    return list_columns(properties, TARN_HUDI_KEY_FIELDS, stored, ids, count) &&
           list_columns(properties, TARN_HUDI_PRECOMBINE, stored, &order_id, order_id != 0) &&
           (!order_id || tarn_hudi_properties_set(properties, TARN_HUDI_PAYLOAD, TARN_HUDI_EVENT_PAYLOAD));
}

const char *tarn_hudi_ordering_fields(const tarn_hudi_properties *properties)
{
    const char *fields = tarn_hudi_properties_text(properties, "hoodie.table.ordering.fields");
    return fields[0] ? fields : tarn_hudi_properties_text(properties, TARN_HUDI_PRECOMBINE);
}

tarn_status tarn_hudi_check_writable(const tarn_hudi_properties *properties, const tarn_hudi_config *config,
                                     const char *avro, tarn_error *err)
{
    /* tarn reads these, but would write them back as other types. */
    static const char *const types[] = {"timestamp-millis",
                                        "timestamp-nanos",
                                        "local-timestamp-micros",
                                        "local-timestamp-millis",
                                        "time-millis",
                                        "time-micros",
                                        "uuid"};
    const char *feature = config->unmergeable;
    if (tarn_hudi_properties_flag(properties, "hoodie.table.cdc.enabled"))
        feature = "hoodie.table.cdc.enabled";
    if (avro && strstr(avro, "\"type\":\"enum\""))
        feature = "an enum column";
    for (size_t i = 0; avro && i < TARN_COUNT(types); i++) {
        char member[64];
        snprintf(member, sizeof member, "\"logicalType\":\"%s\"", types[i]);
        feature = strstr(avro, member) ? types[i] : feature;
    }
    return feature
               ? tarn_fail(err, TARN_UNSUPPORTED, "writing a Hudi table with %s is not supported", feature)
               : TARN_OK;
}

static void spell_escaped(const char *text, tarn_buf *out)
{
    for (tarn_bytes rest = tarn_bytes_of(text); rest.size > 0;) {
        uint32_t code = rest.data[0];
        rest = tarn_bytes_after(rest, TARN_MAX(tarn_utf8_decode(rest, &code), 1));
        if (code > 0xFFFF)
            tarn_buf_printf(out, "\\u%04X\\u%04X", 0xD7C0 + (code >> 10), 0xDC00 + (code & 0x3FF));
        else if (code < ' ' || code > '~')
            tarn_buf_printf(out, "\\u%04X", code);
        else
            tarn_buf_printf(out, "%s%c", strchr("\\:=#! ", (int)code) ? "\\" : "", (char)code);
    }
}

tarn_status tarn_hudi_store_description(tarn_storage *storage, const char *location,
                                        const tarn_hudi_properties *properties, tarn_error *err)
{
    tarn_buf file = {0};
    for (size_t i = 0; i < properties->keys.count; i++) {
        spell_escaped(properties->keys.items[i], &file);
        tarn_buf_byte(&file, '=');
        spell_escaped(properties->values.items[i], &file);
        tarn_buf_byte(&file, '\n');
    }
    char *uri = tarn_sprintf("%s/.hoodie/hoodie.properties", location);
    tarn_status rc = uri && !file.failed ? tarn_hudi_replace_file(storage, uri, tarn_buf_bytes(&file), err)
                                         : tarn_nomem(err);
    tarn_free(uri);
    tarn_buf_dispose(&file);
    return rc;
}

tarn_status tarn_hudi_drop_metadata_table(tarn_storage *storage, const char *location,
                                          tarn_hudi_properties *properties, tarn_error *err)
{
    tarn_status rc = TARN_OK;
    if (tarn_hudi_properties_text(properties, METADATA_PARTITIONS)[0] ||
        tarn_hudi_properties_text(properties, METADATA_PARTITIONS ".inflight")[0])
        rc = tarn_hudi_properties_set(properties, METADATA_PARTITIONS, "") &&
                     tarn_hudi_properties_set(properties, METADATA_PARTITIONS ".inflight", "")
                 ? tarn_hudi_store_description(storage, location, properties, err)
                 : tarn_nomem(err);
    char *folder = tarn_sprintf("%s/.hoodie/metadata", location);
    if (rc == TARN_OK)
        rc = folder ? tarn_storage_remove_folder(storage, folder, err) : tarn_nomem(err);
    tarn_free(folder);
    return rc;
}
