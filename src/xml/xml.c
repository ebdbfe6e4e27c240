#include "xml/xml.h"

#include <expat.h>
#include <limits.h>

enum {
    MOST_DEPTH = 64,
    NAMESPACE_END = '\n'
};

typedef struct builder {
    XML_Parser parser;
    tarn_arena *arena;
    tarn_xml *root, *open[MOST_DEPTH];
    tarn_xml **link[MOST_DEPTH + 1]; /* Where the next element of each depth goes. */
    size_t depth;
    tarn_buf text;
    bool is_out_of_memory, is_too_deep;
} builder;

static void *checked(builder *self, void *block)
{
    if (!block) {
        self->is_out_of_memory = true;
        XML_StopParser(self->parser, XML_FALSE);
    }
    return block;
}

static const char *copy_name(builder *self, const char *name)
{
    const char *end = strrchr(name, NAMESPACE_END);
    return checked(self, tarn_arena_copy(self->arena, tarn_bytes_of(end ? end + 1 : name)));
}

static const char *const *copy_attributes(builder *self, const char **attributes)
{
    size_t count = 0;
    while (attributes[count])
        count += 2;
    const char **copy = checked(self, tarn_arena_alloc(self->arena, count + 1, sizeof *copy));
    for (size_t i = 0; copy && i < count; i += 2) {
        copy[i] = copy_name(self, attributes[i]);
        copy[i + 1] = checked(self, tarn_arena_copy(self->arena, tarn_bytes_of(attributes[i + 1])));
    }
    return copy;
}

static void start_element(void *context, const char *name, const char **attributes)
{
    builder *self = context;
    if (self->depth == MOST_DEPTH) {
        self->is_too_deep = true;
        XML_StopParser(self->parser, XML_FALSE);
        return;
    }
    tarn_xml *element = checked(self, tarn_arena_alloc(self->arena, 1, sizeof *element));
    if (!element)
        return;
    *element = (tarn_xml){copy_name(self, name), "", copy_attributes(self, attributes), NULL, NULL};
    *self->link[self->depth] = element;
    self->link[self->depth] = &element->next;
    self->open[self->depth++] = element;
    self->link[self->depth] = &element->first;
    tarn_buf_clear(&self->text);
}

static void end_element(void *context, const char *name)
{
    builder *self = context;
    (void)name;
    if (self->is_out_of_memory || self->is_too_deep) /* A stopped parser still ends an empty element. */
        return;
    tarn_xml *element = self->open[--self->depth];
    if (!element->first)
        element->text = checked(self, tarn_arena_copy(self->arena, tarn_buf_bytes(&self->text)));
}

static void add_text(void *context, const char *text, int size)
{
    builder *self = context;
    if (!tarn_buf_append(&self->text, text, (size_t)size))
        checked(self, NULL);
}

tarn_status tarn_xml_parse(tarn_bytes document, tarn_arena *arena, const tarn_xml **out, tarn_error *err)
{
    *out = NULL;
    if (document.size > INT_MAX)
        return tarn_fail(err, TARN_CORRUPT, "XML of %zu bytes is too large", document.size);
    builder self = {.parser = XML_ParserCreateNS(NULL, NAMESPACE_END), .arena = arena};
    if (!self.parser)
        return tarn_nomem(err);
    self.link[0] = &self.root;
    XML_SetUserData(self.parser, &self);
    XML_SetElementHandler(self.parser, start_element, end_element);
    XML_SetCharacterDataHandler(self.parser, add_text);
    tarn_status rc = TARN_OK;
    if (XML_Parse(self.parser, (const char *)document.data, (int)document.size, XML_TRUE) == XML_STATUS_OK)
        *out = self.root;
    else if (self.is_out_of_memory)
        rc = tarn_nomem(err);
    else
        rc = tarn_fail(err, TARN_CORRUPT, "bad XML in line %lu: %s",
                       (unsigned long)XML_GetCurrentLineNumber(self.parser),
                       self.is_too_deep ? "nested too deeply"
                                        : XML_ErrorString(XML_GetErrorCode(self.parser)));
    XML_ParserFree(self.parser);
    tarn_buf_dispose(&self.text);
    return rc;
}

const tarn_xml *tarn_xml_child(const tarn_xml *element, const char *name)
{
    const tarn_xml *child = element ? element->first : NULL;
    while (child && strcmp(child->name, name) != 0)
        child = child->next;
    return child;
}

const char *tarn_xml_child_text(const tarn_xml *element, const char *name)
{
    const tarn_xml *child = tarn_xml_child(element, name);
    return child ? child->text : NULL;
}

const char *tarn_xml_attribute(const tarn_xml *element, const char *name)
{
    for (const char *const *pair = element ? element->attributes : NULL; pair && *pair; pair += 2)
        if (strcmp(pair[0], name) == 0)
            return pair[1];
    return NULL;
}

void tarn_xml_write(tarn_buf *out, const char *name, const char *text)
{
    tarn_buf_printf(out, "<%s>", name);
    for (; *text; text++) {
        if (strchr("&<>\"'\t\r\n", *text))
            tarn_buf_printf(out, "&#%d;", *text);
        else
            tarn_buf_byte(out, (uint8_t)*text);
    }
    tarn_buf_printf(out, "</%s>", name);
}
