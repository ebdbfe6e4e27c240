/* Avro files, held in memory (specification, "Object Container Files"). */
#pragma once

#include "avro/datum.h"

enum {
    TARN_AVRO_SYNC_BYTES = 16
};

typedef struct tarn_avro_property {
    const char *key, *value;
} tarn_avro_property;

/* Like a tarn_buf, it reports a failed allocation only at the end. A zeroed one may be disposed. */
typedef struct tarn_avro_writer {
    tarn_buf record; /* The caller appends each record's encoding here. */
    tarn_buf file, packed;
    int64_t pending_records;
    uint8_t sync[TARN_AVRO_SYNC_BYTES];
} tarn_avro_writer;

/* `schema` goes into the header verbatim, so attributes such as "field-id" reach the reader. */
void tarn_avro_writer_init(tarn_avro_writer *writer, const char *schema, const tarn_avro_property *properties,
                           size_t count);
/* With the schema and the properties of `file`. */
TARN_NODISCARD tarn_status tarn_avro_writer_init_like(tarn_avro_writer *writer, tarn_bytes file,
                                                      tarn_error *err);
void tarn_avro_end_record(tarn_avro_writer *writer);
/* The whole file, borrowed from the writer. */
TARN_NODISCARD tarn_status tarn_avro_finish(tarn_avro_writer *writer, tarn_bytes *out, tarn_error *err);
void tarn_avro_writer_dispose(tarn_avro_writer *writer);

/* The record is borrowed for the call. */
typedef tarn_status (*tarn_avro_record_fn)(void *context, const tarn_avro_datum *record, tarn_error *err);

/* Visits the file's records in order, decoded with the schema in its header. */
TARN_NODISCARD tarn_status tarn_avro_read(tarn_bytes file, tarn_avro_record_fn visit, void *context,
                                          tarn_error *err);
/* The same, but each visit finds the record's fields in the picker's `out`. */
TARN_NODISCARD tarn_status tarn_avro_read_fields(tarn_bytes file, tarn_avro_picker *picker,
                                                 tarn_avro_record_fn visit, void *context, tarn_error *err);
