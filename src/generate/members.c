#include "generate/members.h"

#include <errno.h>
#include <inttypes.h>

#include "base/buf.h"
#include "model/number.h"

tarn_status tarn_members_load(const char *path, json_t **out, tarn_error *err)
{
    json_error_t fault;
    tarn_status rc = TARN_OK;
    FILE *file = fopen(path, "rbe");
    if (!file)
        return tarn_fail(err, TARN_MISUSE, "cannot be read: %s", strerror(errno));
    *out = json_loadf(file, JSON_REJECT_DUPLICATES, &fault);
    if (ferror(file))
        rc = tarn_fail(err, TARN_MISUSE, "cannot be read: %s", strerror(errno));
    else if (!*out)
        rc = tarn_fail(err, TARN_MISUSE, "line %d, column %d: %s", fault.line, fault.column, fault.text);
    fclose(file);
    return rc;
}

/* json-data-generator also takes a number in quotes. */
static tarn_status read_number(json_t *value, const tarn_gen_member *member, tarn_error *err)
{
    int64_t number = json_integer_value(value);
    bool whole = json_is_string(value) ? tarn_parse_integer(tarn_bytes_of(json_string_value(value)), &number)
                                       : json_is_integer(value);
    if (!whole || number < member->least || number > member->most)
        return tarn_fail(err, TARN_MISUSE, "%s must be a whole number from %" PRId64 " to %" PRId64,
                         member->name, member->least, member->most);
    *member->number = number;
    return TARN_OK;
}

static tarn_status read_member(json_t *value, const tarn_gen_member *member, tarn_error *err)
{
    if (!value || json_is_null(value))
        return member->required ? tarn_fail(err, TARN_MISUSE, "%s is missing", member->name) : TARN_OK;
    if (member->number)
        return read_number(value, member, err);
    if (member->text) {
        if (!(*member->text = json_string_value(value)))
            return tarn_fail(err, TARN_MISUSE, "%s must be a string", member->name);
    } else if (member->flag) {
        if (!json_is_boolean(value))
            return tarn_fail(err, TARN_MISUSE, "%s must be true or false", member->name);
        *member->flag = json_is_true(value);
    } else if (member->list) {
        if (!json_is_array(value))
            return tarn_fail(err, TARN_MISUSE, "%s must be an array", member->name);
        if (member->required && json_array_size(value) == 0)
            return tarn_fail(err, TARN_MISUSE, "%s is empty", member->name);
        *member->list = value;
    } else {
        *member->any = value;
    }
    return TARN_OK;
}

static tarn_status check_key(const char *key, const tarn_gen_member *members, tarn_error *err)
{
    for (const tarn_gen_member *member = members; member->name; member++)
        if (strcmp(key, member->name) == 0)
            return TARN_OK;
    tarn_buf known = {0};
    for (const tarn_gen_member *member = members; member->name; member++)
        tarn_buf_printf(&known, "%s%s", known.size ? ", " : "", member->name);
    tarn_error_set(err, TARN_MISUSE, "unknown key \"%.*s\"; the keys here are %s",
                   TARN_SHOW(tarn_bytes_of(key)), tarn_buf_string(&known));
    tarn_buf_dispose(&known);
    return TARN_MISUSE;
}

tarn_status tarn_members_read(json_t *object, const tarn_gen_member *members, tarn_error *err)
{
    if (!json_is_object(object))
        return tarn_fail(err, TARN_MISUSE, "it must be a JSON object");
    tarn_status rc = TARN_OK;
    for (void *at = json_object_iter(object); rc == TARN_OK && at; at = json_object_iter_next(object, at))
        rc = check_key(json_object_iter_key(at), members, err);
    for (const tarn_gen_member *member = members; rc == TARN_OK && member->name; member++)
        rc = read_member(json_object_get(object, member->name), member, err);
    return rc;
}
