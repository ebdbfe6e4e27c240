/* Types and values written as text, for tables of cases. */
#pragma once

#include "model/value.h"
#include "support/test.h"

static inline tarn_type type_named(const char *name)
{
    tarn_type type;
    require(tarn_type_parse(name, &type));
    return type;
}

/* "null" is a null. The value may borrow from `scratch`. */
static inline tarn_value value_of(const char *type, const char *text, tarn_buf *scratch)
{
    tarn_value value = {.type = type_named(type), .null = true};
    if (strcmp(text, "null") != 0 && !tarn_value_parse(tarn_bytes_of(text), value.type, scratch, &value))
        fail_msg("%s is no %s", text, type);
    return value;
}

static inline void add_value_text(const tarn_value *value, tarn_buf *out)
{
    if (value->null)
        tarn_buf_text(out, "null");
    else
        tarn_value_format(value, out);
}

/* `want` is NULL where the step that made the value must not be `ok`. */
static inline void assert_value(const char *name, bool ok, const tarn_value *value, const char *want)
{
    tarn_buf got = {0};
    if (ok)
        add_value_text(value, &got);
    assert_text(name, ok ? tarn_buf_string(&got) : "(refused)", want ? want : "(refused)");
    tarn_buf_dispose(&got);
}
