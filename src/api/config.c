#include "api/config.h"

#include <stdlib.h>
#include <yaml.h>

#include "api/option_value.h"
#include "base/map.h"
#include "base/runtime.h"

typedef struct config {
    tarn_options *options;
    const char *path;
    yaml_document_t document;
    size_t section;            /* As in tarn_setting. */
    const tarn_option *option; /* Whose value is being read. */
    tarn_buf text;
} config;

typedef tarn_status (*entry_fn)(config *self, const yaml_node_t *key, const yaml_node_t *value,
                                tarn_error *err);

static size_t line_of(const yaml_node_t *node)
{
    return node->start_mark.line + 1;
}

static const char *text_of(const yaml_node_t *scalar)
{
    return (const char *)scalar->data.scalar.value;
}

static bool is_text(const yaml_node_t *node)
{
    return node->type == YAML_SCALAR_NODE && strlen(text_of(node)) == node->data.scalar.length;
}

static bool is_null(const yaml_node_t *node)
{
    return is_text(node) && node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
           (!*text_of(node) || strcmp(text_of(node), "~") == 0 || strcmp(text_of(node), "null") == 0);
}

static tarn_status blame_line(const config *self, size_t line, tarn_error *err)
{
    return tarn_wrap(err, "%s line %zu", self->path, line);
}

static tarn_status refuse(const config *self, const yaml_node_t *node, const char *why, tarn_error *err)
{
    tarn_error_set(err, TARN_MISUSE, "%s", why);
    return blame_line(self, line_of(node), err);
}

/* A null node is a map with no entries, as when they have all been commented out. */
static tarn_status each_entry(config *self, const yaml_node_t *map, entry_fn visit, tarn_error *err)
{
    if (is_null(map))
        return TARN_OK;
    if (map->type != YAML_MAPPING_NODE)
        return refuse(self, map,
                      "expected lines of \"key: value\", with a space after each colon, and a table's "
                      "indented under its name",
                      err);
    tarn_map lines = {0};
    tarn_status rc = TARN_OK;
    for (const yaml_node_pair_t *pair = map->data.mapping.pairs.start;
         rc == TARN_OK && pair < map->data.mapping.pairs.top; pair++) {
        const yaml_node_t *key = yaml_document_get_node(&self->document, pair->key);
        size_t first;
        if (!is_text(key) || !*text_of(key)) {
            rc = refuse(self, key, "a key must be text", err);
        } else if (tarn_map_get(&lines, tarn_bytes_of(text_of(key)), &first)) {
            tarn_error_set(err, TARN_MISUSE, "%.80s was already given on line %zu", text_of(key), first);
            rc = blame_line(self, line_of(key), err);
        } else if (!tarn_map_put(&lines, tarn_bytes_of(text_of(key)), line_of(key))) {
            rc = tarn_nomem(err);
        } else {
            rc = visit(self, key, yaml_document_get_node(&self->document, pair->value), err);
        }
    }
    tarn_map_dispose(&lines);
    return rc;
}

static tarn_status add_variable(tarn_bytes name, tarn_buf *out, tarn_error *err)
{
    char *copy = tarn_copy_text(name);
    if (!copy)
        return tarn_nomem(err);
    const char *value = getenv(copy);
    tarn_free(copy);
    if (!value)
        return tarn_fail(err, TARN_MISUSE, "the environment variable %.*s is not set", TARN_SHOW(name));
    return tarn_allocated(tarn_buf_text(out, value), err);
}

/* Replaces each ${NAME}, and $${ with ${. This follows parsing, so a variable's value is never read as YAML.
 */
static tarn_status substitute(const char *text, tarn_buf *out, tarn_error *err)
{
    tarn_status rc = TARN_OK;
    while (rc == TARN_OK && *text) {
        if (strncmp(text, "$${", 3) == 0) {
            tarn_buf_text(out, "${");
            text += 3;
        } else if (strncmp(text, "${", 2) == 0) {
            const char *name = text + 2;
            size_t size = strspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_");
            if (size == 0 || name[size] != '}')
                return tarn_fail(err, TARN_MISUSE, "write a variable as ${NAME}, and a plain ${ as $${");
            rc = add_variable(tarn_bytes_over(name, size), out, err);
            text = name + size + 1;
        } else {
            tarn_buf_byte(out, (uint8_t)*text++);
        }
    }
    return rc;
}

static tarn_setting setting_at(const config *self, const yaml_node_t *node, const char *value)
{
    return (tarn_setting){self->option, value, self->path, line_of(node), self->section, NULL};
}

/* Adds one value of the current option; with a `key`, as "key=value". */
static tarn_status read_value(config *self, const yaml_node_t *key, const yaml_node_t *value, tarn_error *err)
{
    tarn_setting setting = setting_at(self, value, NULL);
    tarn_buf_clear(&self->text);
    if (key)
        tarn_buf_printf(&self->text, "%s=", text_of(key));
    tarn_status rc = is_text(value) ? substitute(text_of(value), &self->text, err)
                                    : tarn_fail(err, TARN_MISUSE, "expected a single value");
    if (rc != TARN_OK)
        return tarn_setting_blame(&setting, err);
    if (!is_null(value))
        setting.value = tarn_buf_string(&self->text);
    return self->text.failed ? tarn_nomem(err) : tarn_options_add(self->options, setting, err);
}

static tarn_status read_list(config *self, const yaml_node_t *list, tarn_error *err)
{
    const yaml_node_item_t *item = list->data.sequence.items.start, *end = list->data.sequence.items.top;
    /* Were it passed over, the section would keep the top level's value, which is not what it says. */
    if (item == end && self->section > 0 && !self->option->merges)
        return tarn_options_add(self->options, setting_at(self, list, ""), err);
    tarn_status rc = TARN_OK;
    for (; rc == TARN_OK && item < end; item++)
        rc = read_value(self, NULL, yaml_document_get_node(&self->document, *item), err);
    return rc;
}

static tarn_status read_option(config *self, const yaml_node_t *key, const yaml_node_t *value,
                               tarn_error *err)
{
    tarn_option_place place = self->section ? TARN_AS_TABLE_KEY : TARN_AS_KEY;
    if (tarn_options_find(self->options, text_of(key), place, &self->option, err) != TARN_OK)
        return blame_line(self, line_of(key), err);
    if (value->type == YAML_SEQUENCE_NODE && self->option->info.repeatable)
        return read_list(self, value, err);
    if ((value->type == YAML_MAPPING_NODE || is_null(value)) && self->option->pairs)
        return each_entry(self, value, read_value, err);
    return read_value(self, NULL, value, err);
}

static tarn_status read_section(config *self, const yaml_node_t *glob, const yaml_node_t *section,
                                tarn_error *err)
{
    if (!tarn_strings_add(&self->options->globs, tarn_bytes_of(text_of(glob))))
        return tarn_nomem(err);
    self->section = self->options->globs.count;
    tarn_status rc = each_entry(self, section, read_option, err);
    self->section = 0;
    return rc;
}

static tarn_status read_top_entry(config *self, const yaml_node_t *key, const yaml_node_t *value,
                                  tarn_error *err)
{
    if (strcmp(text_of(key), TARN_TABLES_KEY) == 0)
        return each_entry(self, value, read_section, err);
    return read_option(self, key, value, err);
}

static tarn_status refuse_syntax(const config *self, const yaml_parser_t *parser, tarn_bytes file,
                                 tarn_error *err)
{
    if (parser->error == YAML_MEMORY_ERROR)
        return tarn_nomem(err);
    size_t line = parser->problem_mark.line + 1;
    if (parser->error == YAML_READER_ERROR) /* It has only an offset. */
        for (size_t i = 0; i < TARN_MIN(parser->problem_offset, file.size); i++)
            line += file.data[i] == '\n';
    tarn_error_set(err, TARN_MISUSE, "not valid YAML: %s%s%s%s", parser->problem, parser->context ? " " : "",
                   parser->context ? parser->context : "",
                   parser->error == YAML_SCANNER_ERROR
                       ? "; indent with spaces, and put one after each key's colon"
                       : "");
    return blame_line(self, line, err);
}

static tarn_status read_documents(config *self, yaml_parser_t *parser, tarn_bytes file, tarn_error *err)
{
    tarn_status rc = TARN_OK;
    for (size_t index = 0; rc == TARN_OK && index < 2; index++) {
        if (!yaml_parser_load(parser, &self->document))
            return refuse_syntax(self, parser, file, err);
        const yaml_node_t *root = yaml_document_get_root_node(&self->document);
        if (root)
            rc = index == 0 ? each_entry(self, root, read_top_entry, err)
                            : refuse(self, root, "the file must hold only one YAML document", err);
        yaml_document_delete(&self->document);
    }
    return rc;
}

tarn_status tarn_config_load(tarn_options *options, const char *path, tarn_error *err)
{
    config self = {.options = options, .path = path};
    yaml_parser_t parser = {0};
    tarn_buf file = {0};

    tarn_status rc = tarn_option_file(path, &file, err);
    if (rc == TARN_OK)
        rc = tarn_allocated(yaml_parser_initialize(&parser), err);
    if (rc == TARN_OK) {
        yaml_parser_set_input_string(&parser, file.data, file.size);
        rc = read_documents(&self, &parser, tarn_buf_bytes(&file), err);
    }
    yaml_parser_delete(&parser);
    tarn_buf_dispose(&self.text);
    tarn_buf_dispose(&file);
    return rc;
}
