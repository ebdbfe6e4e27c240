/* Lists of table properties, as CREATE TABLE and ALTER TABLE give them. */
#include "sql/column_terms.h"
#include "sql/ddl.h"

const char *tarn_sql_parse_property_key(tarn_parser *p)
{
    return p->token.kind == TARN_SQL_STRING ? tarn_parser_text(p, "a property's name")
                                            : tarn_sql_dotted(p, tarn_parser_name(p, "a property's name"));
}

static const char *parse_property_value(tarn_parser *p)
{
    tarn_buf text = {.data = (uint8_t *)p->token.source.data, .size = p->token.source.size};
    if (tarn_parser_take(p, "TRUE"))
        return "true";
    if (tarn_parser_take(p, "FALSE"))
        return "false";
    if (p->token.kind != TARN_SQL_NUMBER)
        return tarn_parser_text(p, "a property's value");
    tarn_parser_advance(p);
    return (const char *)tarn_parser_keep(p, &text).data;
}

void tarn_sql_add_property(tarn_parser *p, tarn_sql_properties *list, const char *key, const char *value)
{
    tarn_sql_property *added = TARN_PARSER_PUSH(p, list->items, list->count);
    if (added)
        *added = (tarn_sql_property){key, value};
}

void tarn_sql_parse_properties(tarn_parser *p, bool with_values, tarn_sql_properties *out)
{
    tarn_parser_expect(p, "(");
    do {
        const uint8_t *place = tarn_parser_place(p);
        const char *key = tarn_sql_parse_property_key(p);
        for (size_t i = 0; i < out->count; i++)
            if (strcmp(out->items[i].key, key) == 0)
                tarn_parser_fail(p, place, "the property %.200s is given twice", key);
        if (with_values)
            tarn_parser_take(p, "=");
        tarn_sql_add_property(p, out, key, with_values ? parse_property_value(p) : NULL);
    } while (tarn_parser_take(p, ","));
    tarn_parser_expect(p, ")");
}

tarn_status tarn_sql_set_properties(tarn_table *table, const tarn_sql_properties *properties, tarn_error *err)
{
    tarn_status rc = TARN_OK;
    for (size_t i = 0; rc == TARN_OK && i < properties->count; i++) {
        tarn_sql_property property = properties->items[i];
        if (!property.value)
            rc = tarn_table_amend(table, &(tarn_amendment){TARN_AMEND_UNSET, .property = property.key}, err);
        else if (strcmp(property.key, "sort-order") == 0)
            rc = tarn_fail(err, TARN_MISUSE, "sort-order is no property to set; use WRITE ORDERED BY");
        else
            rc = tarn_table_set_property(table, property.key, property.value, err);
    }
    return rc;
}
