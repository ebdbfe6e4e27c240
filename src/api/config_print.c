/* tarn_options_print: the YAML that config.c reads. */
#include <yaml.h>

#include "api/config.h"
#include "api/options.h"
#include "base/utf8.h"

/* A node that could not be made is 0, and sets `failed`. */
typedef struct printer {
    const tarn_options *options;
    yaml_document_t document;
    tarn_buf text;
    bool failed;
} printer;

static int made(printer *self, int node)
{
    self->failed |= node == 0;
    return node;
}

static int add_text(printer *self, tarn_bytes text)
{
    bool reads_as_null = text.size == 0 || tarn_bytes_is(text, "~") || tarn_bytes_is(text, "null");
    return made(self,
                yaml_document_add_scalar(
                    &self->document, NULL, text.size ? text.data : (const yaml_char_t *)"", (int)text.size,
                    reads_as_null ? YAML_SINGLE_QUOTED_SCALAR_STYLE : YAML_ANY_SCALAR_STYLE));
}

static int add_value(printer *self, const char *value)
{
    self->text.size = 0;
    for (; *value; value++)
        tarn_buf_printf(&self->text, "%s%c", strncmp(value, "${", 2) == 0 ? "$" : "", *value);
    return add_text(self, tarn_buf_bytes(&self->text));
}

/* In place of a secret, where to take it from. */
static int add_variable(printer *self, tarn_bytes property)
{
    self->text.size = 0;
    tarn_buf_text(&self->text, "${");
    tarn_catalog_property_variable(property, &self->text);
    tarn_buf_byte(&self->text, '}');
    return add_text(self, tarn_buf_bytes(&self->text));
}

static int add_map(printer *self)
{
    return made(self, yaml_document_add_mapping(&self->document, NULL, YAML_BLOCK_MAPPING_STYLE));
}

static void put(printer *self, int map, tarn_bytes key, int value)
{
    int key_node = add_text(self, key);
    if (!self->failed)
        made(self, yaml_document_append_mapping_pair(&self->document, map, key_node, value));
}

/* Whether `later`, which is applied after `setting`, leaves nothing of it. */
static bool replaces(const tarn_setting *later, const tarn_setting *setting)
{
    const tarn_option *option = setting->option;
    if (option->pairs)
        return strncmp(later->value, setting->value, strcspn(setting->value, "=") + 1) == 0;
    return !option->info.repeatable || (!option->merges && setting->file && !later->file);
}

static bool is_in_force(const tarn_options *options, const tarn_setting *setting)
{
    for (const tarn_setting *other = options->settings; other < options->settings + options->count; other++) {
        bool is_later = !other->file == !setting->file ? other > setting : !other->file;
        if (is_later && other->option == setting->option && other->section == setting->section &&
            replaces(other, setting))
            return false;
    }
    return true;
}

/* Adds the setting's value to `*node`, which it first makes if that is 0. */
static void add_setting(printer *self, const tarn_setting *setting, int *node)
{
    const char *value = setting->value;
    size_t key_size = strcspn(value, "=");
    if (setting->option->pairs) {
        *node = *node ? *node : add_map(self);
        tarn_bytes key = tarn_bytes_over(value, key_size);
        bool is_secret = strcmp(setting->option->info.name, "catalog-property") == 0 &&
                         tarn_catalog_property_is_secret(key);
        put(self, *node, key, is_secret ? add_variable(self, key) : add_value(self, value + key_size + 1));
    } else if (setting->option->info.repeatable) {
        *node =
            *node ? *node
                  : made(self, yaml_document_add_sequence(&self->document, NULL, YAML_BLOCK_SEQUENCE_STYLE));
        int item = add_value(self, value);
        if (!self->failed)
            made(self, yaml_document_append_sequence_item(&self->document, *node, item));
    } else if (setting->option->secret) {
        *node = add_text(self, tarn_bytes_of(setting->option->secret));
    } else {
        *node = add_value(self, value);
    }
}

/* Those of a file, or those of flags. */
static void add_settings(printer *self, const tarn_option *option, size_t section, bool of_file, int *node)
{
    for (size_t i = 0; option->apply && i < self->options->count; i++) {
        const tarn_setting *setting = &self->options->settings[i];
        if (setting->option == option && setting->section == section && (setting->file != NULL) == of_file &&
            is_in_force(self->options, setting))
            add_setting(self, setting, node);
    }
}

static int add_section(printer *self, size_t section)
{
    int map = add_map(self);
    for (const tarn_option *option = tarn_option_table; option->info.name; option++) {
        int node = 0;
        add_settings(self, option, section, true, &node);
        add_settings(self, option, section, false, &node);
        if (node)
            put(self, map, tarn_bytes_of(option->info.name), node);
    }
    return map;
}

static int collect(void *out, unsigned char *data, size_t size)
{
    return tarn_buf_append(out, data, size);
}

static bool emit(const tarn_options *options, tarn_buf *out)
{
    printer self = {.options = options};
    yaml_emitter_t emitter = {0};

    if (!yaml_document_initialize(&self.document, NULL, NULL, NULL, true, true))
        return false;
    int top = add_section(&self, 0), tables = options->globs.count > 0 ? add_map(&self) : 0;
    for (size_t i = 0; i < options->globs.count; i++)
        put(&self, tables, tarn_bytes_of(options->globs.items[i]), add_section(&self, i + 1));
    if (tables)
        put(&self, top, tarn_bytes_of(TARN_TABLES_KEY), tables);

    bool ok = !self.failed && !self.text.failed && yaml_emitter_initialize(&emitter);
    if (ok) {
        yaml_emitter_set_output(&emitter, collect, out);
        yaml_emitter_set_unicode(&emitter, true);
        yaml_emitter_set_width(&emitter, -1);
        ok = yaml_emitter_dump(&emitter, &self.document) && yaml_emitter_flush(&emitter);
    } else {
        yaml_document_delete(&self.document);
    }
    yaml_emitter_delete(&emitter);
    tarn_buf_dispose(&self.text);
    return ok;
}

tarn_status tarn_options_print(const tarn_options *options, tarn_output_fn write, void *context,
                               tarn_error *err)
{
    tarn_request request;
    tarn_buf text = {0};

    tarn_status rc = tarn_request_init(&request, options, TARN_INGEST, err);
    tarn_request_dispose(&request);
    for (size_t i = 0; rc == TARN_OK && i < options->count; i++) {
        if (tarn_utf8_valid(tarn_bytes_of(options->settings[i].value)))
            continue;
        tarn_error_set(err, TARN_MISUSE, "YAML takes only UTF-8 text");
        rc = tarn_setting_blame(&options->settings[i], err);
    }
    if (rc == TARN_OK)
        rc = tarn_allocated(emit(options, &text), err);
    if (rc == TARN_OK)
        write(context, text.data, text.size);
    tarn_buf_dispose(&text);
    return rc;
}
