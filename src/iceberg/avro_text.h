/* The text of the Avro schemas of manifests and manifest lists (spec, Appendix A), as string literals. */
#pragma once

#define AVRO_BOOLEAN "\"boolean\""
#define AVRO_INT "\"int\""
#define AVRO_LONG "\"long\""
#define AVRO_BYTES "\"bytes\""
#define AVRO_STRING "\"string\""

#define AVRO_REQUIRED(id, name, type) "{\"name\":\"" name "\",\"field-id\":" #id ",\"type\":" type "}"
#define AVRO_OPTIONAL(id, name, type)                                                                        \
    "{\"name\":\"" name "\",\"field-id\":" #id ",\"default\":null,\"type\":[\"null\"," type "]}"
#define AVRO_RECORD(name, fields) "{\"type\":\"record\",\"name\":\"" name "\",\"fields\":[" fields "]}"
#define AVRO_LIST(id, type) "{\"type\":\"array\",\"element-id\":" #id ",\"items\":" type "}"
/* Avro's own maps take only strings as keys. */
#define AVRO_MAP(key_id, value_id, type)                                                                     \
    "{\"type\":\"array\",\"logicalType\":\"map\",\"items\":" AVRO_RECORD(                                    \
        "k" #key_id "_v" #value_id,                                                                          \
        AVRO_REQUIRED(key_id, "key", AVRO_INT) "," AVRO_REQUIRED(value_id, "value", type)) "}"
