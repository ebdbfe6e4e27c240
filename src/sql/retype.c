/* A change of type that Iceberg cannot make in metadata. It rewrites the table, if no value changes by it. */
#include "sql/ddl.h"
#include "sql/types.h"
#include "table/misfit.h"

/* Even if today's values would fit, tomorrow's might not, and whoever narrows a type seldom means to. */
static bool narrows(tarn_type from, tarn_type to)
{
    tarn_type both;
    return from.kind <= TARN_TIMESTAMPTZ && tarn_type_union(from, to, &both) &&
           (tarn_type_equal(both, from) ||
            (from.kind == TARN_DECIMAL && to.kind == TARN_DECIMAL && !tarn_type_equal(both, to)));
}

static tarn_status note_branch(void *context, tarn_slice rows, const tarn_locator *locators, bool *stop,
                               tarn_error *err)
{
    (void)locators;
    (void)err;
    for (size_t i = 0; !*stop && i < rows.count; i++) {
        tarn_bytes name = tarn_column_value(&rows.batch->children[0], tarn_slice_row(&rows, i)).bytes;
        tarn_bytes type = tarn_column_value(&rows.batch->children[1], tarn_slice_row(&rows, i)).bytes;
        if ((*stop = tarn_bytes_is(type, "BRANCH") && !tarn_bytes_is(name, "main")))
            tarn_buf_printf(context, "the branch %.*s would keep files of the old type; drop it first",
                            TARN_SHOW(name));
    }
    return TARN_OK;
}

static tarn_status find_branch(tarn_table *table, tarn_buf *why, tarn_error *err)
{
    tarn_table *refs = NULL;
    tarn_status rc = tarn_table_inspect(table, "refs", &refs, err);
    if (rc == TARN_OK)
        rc = tarn_table_scan(
            refs, &(tarn_scan){.columns = &refs->schema.root, .visit = note_branch, .context = why}, err);
    tarn_table_free(refs);
    return rc;
}

/* Leaves `why` empty if there is none. */
static tarn_status find_obstacle(tarn_table *table, const tarn_field *old, const tarn_field *field,
                                 tarn_buf *why, tarn_error *err)
{
    tarn_field column = table->schema.root;
    if (narrows(old->type, field->type))
        tarn_buf_text(why, "that type holds less");
    for (size_t i = 0; why->size == 0 && i < table->order.count; i++)
        if (table->order.fields[i].source_id == field->id &&
            !tarn_transform_accepts(table->order.fields[i].transform, field->type))
            tarn_buf_text(why, "the table's sort order could not take it; WRITE UNORDERED first");
    tarn_status rc = why->size == 0 ? find_branch(table, why, err) : TARN_OK;
    while (column.children->id != field->id && !tarn_field_find(column.children, field->id))
        column.children++;
    column.child_count = 1;
    if (rc == TARN_OK && why->size == 0)
        rc = tarn_table_find_misfit(table, &column, field, why, err);
    return rc == TARN_OK ? tarn_buf_status(why, err) : rc;
}

tarn_status tarn_sql_retype(tarn_table *table, const tarn_schema *schema, const tarn_field *field,
                            tarn_error *err)
{
    const tarn_field *old = tarn_field_find(&table->schema.root, field->id);
    tarn_buf why = {0}, types = {0};
    tarn_status rc = find_obstacle(table, old, field, &why, err);
    if (rc == TARN_OK && why.size > 0) {
        tarn_sql_spell_type(old, &types);
        tarn_buf_text(&types, " to ");
        tarn_sql_spell_type(field, &types);
        rc = tarn_fail(err, TARN_MISUSE, "the column %s cannot change from %s without loss: %s", old->name,
                       tarn_buf_string(&types), tarn_buf_string(&why));
    }
    tarn_buf_dispose(&why);
    tarn_buf_dispose(&types);
    return rc == TARN_OK ? tarn_table_alter(table, schema, err) : rc;
}
