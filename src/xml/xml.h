/* Small XML documents as trees, through expat. Text is UTF-8, and names have lost their namespace. */
#pragma once

#include "base/arena.h"
#include "base/buf.h"

typedef struct tarn_xml {
    const char *name;
    const char *text;              /* With its spaces. Empty in an element that has children. */
    const char *const *attributes; /* Name, value, name, value and so on, and then NULL. */
    struct tarn_xml *first, *next; /* Its first child, and its next sibling. */
} tarn_xml;

/* The tree lives in the arena. No external entity is read. TARN_CORRUPT, with the line, if it is not XML. */
TARN_NODISCARD tarn_status tarn_xml_parse(tarn_bytes document, tarn_arena *arena, const tarn_xml **out,
                                          tarn_error *err);

/* These give NULL if there is none of that name, or if `element` is NULL. */
const tarn_xml *tarn_xml_child(const tarn_xml *element, const char *name);
const char *tarn_xml_child_text(const tarn_xml *element, const char *name);
const char *tarn_xml_attribute(const tarn_xml *element, const char *name);

/* Appends <name>text</name>. XML has no way to hold a control character other than tab, CR and LF. */
void tarn_xml_write(tarn_buf *out, const char *name, const char *text);
