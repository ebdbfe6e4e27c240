#include "event/dialect.h"

#include "json/reader.h"

const char *tarn_dialect_name(tarn_dialect dialect)
{
    static const char *const names[] = {"json", "canal", "debezium", "maxwell", "debezium-flat"};
    return names[dialect];
}

static bool has(tarn_bytes object, const char *name)
{
    tarn_json_token token;
    return tarn_json_find(object, name, &token);
}

tarn_dialect tarn_dialect_guess(tarn_bytes message)
{
    tarn_json_token inner;
    if (has(message, "schema") && tarn_json_find(message, "payload", &inner))
        message = inner.text;
    if (has(message, "op") && (has(message, "before") || has(message, "after")))
        return TARN_DEBEZIUM;
    if (has(message, "ddl") && has(message, "source"))
        return TARN_DEBEZIUM;
    if (has(message, "__deleted") || has(message, "__op"))
        return TARN_FLAT_DEBEZIUM;
    if (has(message, "database") && has(message, "type") && tarn_json_find(message, "data", &inner))
        return inner.kind == TARN_JSON_OBJECT ? TARN_MAXWELL : TARN_CANAL;
    return TARN_PLAIN_JSON;
}
