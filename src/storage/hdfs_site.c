/* Reads the files as Hadoop's class Configuration does. */
#include "storage/hdfs_site.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "storage/local.h"
#include "storage/uri.h"
#include "xml/xml.h"

enum {
    MOST_DEPTH = 16, /* Of includes, and of variables within variables. */
    MOST_VALUE_BYTES = 1 << 16,
    MOST_NAME_BYTES = 512,
};

typedef struct tarn_hdfs_setting {
    const char *written, *value;
    bool is_final;
} setting;

typedef struct loading {
    tarn_hdfs_site *site;
    tarn_storage *disk;
} loading;

static tarn_bytes trimmed(tarn_bytes text)
{
    while (text.size && text.data[0] <= ' ')
        text = tarn_bytes_after(text, 1);
    while (text.size && text.data[text.size - 1] <= ' ')
        text.size--;
    return text;
}

static const char *member(const tarn_xml *property, const char *name)
{
    const char *text = tarn_xml_child_text(property, name);
    return text ? text : tarn_xml_attribute(property, name);
}

static bool add_property(tarn_hdfs_site *site, const tarn_xml *property)
{
    const char *name = member(property, "name"), *value = member(property, "value"),
               *final = member(property, "final");
    size_t number = site->count;
    if (!name || !value || !value[0])
        return true;
    if (!tarn_map_get(&site->numbers, trimmed(tarn_bytes_of(name)), &number)) {
        if (!TARN_RESERVE(site->settings, site->capacity, number + 1) ||
            !tarn_map_put(&site->numbers, trimmed(tarn_bytes_of(name)), number))
            return false;
        site->count++;
    }
    if (!site->settings[number].is_final)
        site->settings[number] =
            (setting){value, "", final && tarn_bytes_is(trimmed(tarn_bytes_of(final)), "true")};
    return true;
}

static tarn_status load_file(const loading *self, const char *path, int depth, tarn_error *err);
static tarn_status load_element(const loading *self, const tarn_xml *element, const char *path, int depth,
                                tarn_error *err);

static tarn_status include(const loading *self, const tarn_xml *element, const char *path, int depth,
                           tarn_error *err)
{
    const char *href = tarn_xml_attribute(element, "href");
    const tarn_xml *fallback = tarn_xml_child(element, "fallback");
    if (!href)
        return tarn_fail(err, TARN_INVALID, "%s: an include has no href", path);
    const char *slash = tarn_uri_split(href).path[0] == '/' ? NULL : strrchr(path, '/');
    char *target = tarn_sprintf("%.*s%s", slash ? (int)(slash + 1 - path) : 0, path, href);
    tarn_status rc = target ? load_file(self, target, depth + 1, err) : tarn_nomem(err);
    tarn_free(target);
    if (rc != TARN_NOT_FOUND)
        return rc;
    return fallback ? load_element(self, fallback, path, depth + 1, err)
                    : tarn_fail(err, TARN_INVALID, "%s includes %s, which does not exist", path, href);
}

static tarn_status load_element(const loading *self, const tarn_xml *element, const char *path, int depth,
                                tarn_error *err)
{
    if (depth > MOST_DEPTH)
        return tarn_fail(err, TARN_INVALID, "%s includes itself, or is nested too deeply", path);
    if (strcmp(element->name, "property") == 0)
        return tarn_allocated(add_property(self->site, element), err);
    if (strcmp(element->name, "include") == 0)
        return include(self, element, path, depth, err);
    tarn_status rc = TARN_OK;
    for (const tarn_xml *child = element->first; rc == TARN_OK && child; child = child->next)
        rc = load_element(self, child, path, depth + (child->first != NULL), err);
    return rc;
}

static tarn_status load_file(const loading *self, const char *path, int depth, tarn_error *err)
{
    tarn_buf file = {0};
    const tarn_xml *root = NULL;
    tarn_status rc = tarn_storage_get(self->disk, path, &file, err);
    if (rc == TARN_OK && tarn_xml_parse(tarn_buf_bytes(&file), &self->site->arena, &root, err) != TARN_OK)
        rc = tarn_wrap(err, "%s", path);
    tarn_buf_dispose(&file);
    return rc == TARN_OK ? load_element(self, root, path, depth, err) : rc;
}

/* "env.NAME", "env.NAME-DEFAULT" or "env.NAME:-DEFAULT", less its "env.". */
static const char *environment_value(char *spec)
{
    char *dash = strchr(spec, '-');
    bool replaces_empty = dash && dash > spec && dash[-1] == ':';
    if (dash)
        dash[-(int)replaces_empty] = '\0';
    const char *value = getenv(spec);
    return dash && (!value || (replaces_empty && !value[0])) ? dash + 1 : value;
}

static const char *variable_value(const tarn_hdfs_site *site, char *name)
{
    size_t number;
    if (strncmp(name, "env.", strlen("env.")) == 0)
        return environment_value(name + strlen("env."));
    if (tarn_map_get(&site->numbers, tarn_bytes_of(name), &number))
        return site->settings[number].written;
    return strcmp(name, "user.name") == 0 ? getenv("USER") : NULL;
}

/* Innermost first, since a name may be made of variables. One with no value ends it, and stays as written. */
static bool expand(tarn_hdfs_site *site, setting *item)
{
    char *text = tarn_strdup(item->written), name[MOST_NAME_BYTES];
    for (int step = 0; text && step < 2 * MOST_DEPTH && strlen(text) < MOST_VALUE_BYTES; step++) {
        const char *start = strstr(text, "${"), *end = start ? strchr(start, '}') : NULL;
        if (!end)
            break;
        for (const char *inner; (inner = strstr(start + 1, "${")) && inner < end;)
            start = inner;
        snprintf(name, sizeof name, "%.*s", (int)(end - start - 2), start + 2);
        const char *value = variable_value(site, name);
        if (!value)
            break;
        char *longer = tarn_sprintf("%.*s%s%s", (int)(start - text), text, value, end + 1);
        tarn_free(text);
        text = longer;
    }
    item->value = text ? tarn_arena_copy(&site->arena, trimmed(tarn_bytes_of(text))) : NULL;
    tarn_free(text);
    return item->value != NULL;
}

tarn_status tarn_hdfs_site_load(tarn_hdfs_site *site, tarn_error *err)
{
    static const char *const names[] = {"core-site.xml", "hdfs-site.xml"};
    const char *chosen = getenv("HADOOP_CONF_DIR"), *home = getenv("HADOOP_HOME");
    bool is_chosen = chosen && chosen[0], has_any = false;
    loading self = {site, NULL};
    tarn_status rc = tarn_local_storage_new(&self.disk, err);
    for (size_t i = 0; rc == TARN_OK && i < TARN_COUNT(names); i++) {
        char *path = is_chosen         ? tarn_sprintf("%s/%s", chosen, names[i])
                     : home && home[0] ? tarn_sprintf("%s/etc/hadoop/%s", home, names[i])
                                       : tarn_sprintf("/etc/hadoop/conf/%s", names[i]);
        rc = path ? load_file(&self, path, 0, err) : tarn_nomem(err);
        has_any |= rc == TARN_OK;
        rc = rc == TARN_NOT_FOUND ? TARN_OK : rc;
        tarn_free(path);
    }
    tarn_storage_free(self.disk);
    if (rc == TARN_OK && is_chosen && !has_any)
        return tarn_fail(err, TARN_INVALID, "HADOOP_CONF_DIR: %s has no core-site.xml and no hdfs-site.xml",
                         chosen);
    for (size_t i = 0; rc == TARN_OK && i < site->count; i++)
        rc = tarn_allocated(expand(site, &site->settings[i]), err);
    return rc == TARN_CORRUPT ? (err->status = TARN_INVALID) : rc;
}

void tarn_hdfs_site_dispose(tarn_hdfs_site *site)
{
    tarn_map_dispose(&site->numbers);
    tarn_free(site->settings);
    tarn_arena_dispose(&site->arena);
    *site = (tarn_hdfs_site){0};
}

const char *tarn_hdfs_site_get(const tarn_hdfs_site *site, const char *format, ...)
{
    char name[MOST_NAME_BYTES];
    size_t number;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(name, sizeof name, format, arguments);
    va_end(arguments);
    return tarn_map_get(&site->numbers, tarn_bytes_of(name), &number) ? site->settings[number].value : "";
}
