#include "table/amendment.h"

void tarn_description_dispose(tarn_description *description)
{
    tarn_strings_dispose(&description->keys);
    tarn_strings_dispose(&description->values);
}

bool tarn_description_add(tarn_description *description, const char *key, const char *value)
{
    return tarn_strings_add(&description->values, tarn_bytes_of(value)) &&
           tarn_strings_add(&description->keys, tarn_bytes_of(key));
}

bool tarn_field_path(const tarn_field *root, int32_t id, tarn_buf *out)
{
    for (const tarn_field *child = root->children; child < root->children + root->child_count; child++) {
        if (child->id != id && !tarn_field_find(child, id))
            continue;
        tarn_buf_printf(out, "%s%s", child->name, child->id == id ? "" : ".");
        return child->id == id || tarn_field_path(child, id, out);
    }
    return false;
}
