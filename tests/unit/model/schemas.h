/* Schemas written as declarations, for tables of cases. */
#pragma once

#include "model/declaration.h"
#include "support/test.h"

/* Its ids count from 1, depth first. */
static inline tarn_schema schema_of(const char *declarations)
{
    tarn_schema schema = TARN_EMPTY_SCHEMA;
    tarn_field model = schema.root;
    assert_ok(tarn_declaration_parse(declarations, &model, &err));
    for (size_t i = 0; i < model.child_count; i++)
        require(tarn_schema_graft(&schema, &schema.root, &model.children[i]));
    tarn_field_dispose(&model);
    return schema;
}
