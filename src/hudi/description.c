#include "hudi/description.h"

#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

#include "base/runtime.h"
#include "base/utf8.h"
#include "hudi/keys.h"

#define MODEL "org.apache.hudi.common.model."
#define GENERATORS "org.apache.hudi.keygen."
#define METADATA_PARTITIONS "hoodie.table.metadata.partitions"

enum {
    GENERATOR_VERSION = 3 /* The first that names its key generator. */
};

static const char *value_of(const tarn_hudi_properties *properties, const char *key)
{
    const char *value = tarn_hudi_properties_get(properties, key);
    return value ? value : "";
}

static bool choose_generator(tarn_hudi_properties *properties)
{
    const char *partitions = value_of(properties, TARN_HUDI_PARTITION_FIELDS);
    bool is_complex = strchr(partitions, ',') || strchr(value_of(properties, TARN_HUDI_KEY_FIELDS), ',');
    return tarn_hudi_properties_set(properties, "hoodie.table.keygenerator.class",
                                    !partitions[0] ? GENERATORS "NonpartitionedKeyGenerator"
                                    : is_complex   ? GENERATORS "ComplexKeyGenerator"
                                                   : GENERATORS "SimpleKeyGenerator");
}

bool tarn_hudi_describe(const tarn_table_name *name, tarn_hudi_properties *out)
{
    const char *const entries[][2] = {
        {"hoodie.table.name", name->table},
        {"hoodie.database.name", name->database},
        {"hoodie.table.type", "COPY_ON_WRITE"},
        {"hoodie.table.version", "6"},
        {"hoodie.timeline.layout.version", "1"},
        {"hoodie.table.timeline.timezone", "UTC"},
        {"hoodie.archivelog.folder", "archived"},
        {"hoodie.compaction.payload.class", MODEL "OverwriteWithLatestAvroPayload"},
        {"hoodie.datasource.write.drop.partition.columns", "false"},
        {TARN_HUDI_HIVE_STYLE, "true"},
        {TARN_HUDI_URL_ENCODE, "true"},
    };
    char checksum[16];
    for (size_t i = 0; i < TARN_COUNT(entries); i++)
        if (!tarn_hudi_properties_set(out, entries[i][0], entries[i][1]))
            return false;
    snprintf(checksum, sizeof checksum, "%" PRIu32, tarn_hudi_properties_checksum(out));
    return tarn_hudi_properties_set(out, "hoodie.table.checksum", checksum) && choose_generator(out);
}

static void spell_path(const tarn_field *parent, int32_t id, tarn_buf *out)
{
    for (const tarn_field *child = parent->children; child < parent->children + parent->child_count;
         child++) {
        if (child->id == id)
            tarn_buf_text(out, child->name);
        else if (tarn_field_find(child, id) && tarn_buf_printf(out, "%s.", child->name))
            spell_path(child, id, out);
    }
}

static bool list_columns(tarn_hudi_properties *properties, const char *key, const tarn_field *stored,
                         const int32_t *ids, size_t count)
{
    tarn_buf list = {0};
    for (size_t i = 0; i < count; i++) {
        tarn_buf_text(&list, i > 0 ? "," : "");
        spell_path(stored, ids[i], &list);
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
           choose_generator(properties) &&
           list_columns(properties, "hoodie.table.precombine.field", stored, &order_id, order_id != 0) &&
           (!order_id || tarn_hudi_properties_set(properties, "hoodie.compaction.payload.class",
                                                  MODEL "DefaultHoodieRecordPayload"));
}

bool tarn_hudi_describe_partitions(tarn_hudi_properties *properties, const tarn_field *stored,
                                   const int32_t *ids, size_t count)
{
    return list_columns(properties, TARN_HUDI_PARTITION_FIELDS, stored, ids, count) &&
           choose_generator(properties);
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
    const char *feature = config->merge_on_read                 ? "merge-on-read"
                          : config->version < GENERATOR_VERSION ? "a version below 3"
                          : config->unmergeable                 ? config->unmergeable
                                                                : NULL;
    if (strcasecmp(value_of(properties, "hoodie.table.cdc.enabled"), "true") == 0)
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
    /* Hadoop keeps a checksum beside a local file, and refuses the file if the two differ. */
    char *checksum = tarn_sprintf("%s/.hoodie/.hoodie.properties.crc", location);
    tarn_status rc =
        uri && checksum && !file.failed ? tarn_storage_remove(storage, checksum, err) : tarn_nomem(err);
    if (rc == TARN_OK)
        rc = tarn_storage_replace(storage, uri, tarn_buf_bytes(&file), err);
    tarn_free(checksum);
    tarn_free(uri);
    tarn_buf_dispose(&file);
    return rc;
}

tarn_status tarn_hudi_drop_metadata_table(tarn_storage *storage, const char *location,
                                          tarn_hudi_properties *properties, tarn_error *err)
{
    tarn_status rc = TARN_OK;
    if (value_of(properties, METADATA_PARTITIONS)[0] ||
        value_of(properties, METADATA_PARTITIONS ".inflight")[0])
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
