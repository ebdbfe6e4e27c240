/* A table's columns, as a tree of fields with ids. */
#pragma once

#include "base/buf.h"
#include "base/strings.h"
#include "model/type.h"

enum {
    TARN_MAX_DEPTH = 64,              /* Levels of nesting in a schema. */
    TARN_MAX_FIELDS = 10000,          /* Fields that a stream may give one table, nested ones included. */
    TARN_MAX_FIELD_NAME_BYTES = 4096, /* That a stream may give a field. */
};

/* How far the data may still change a field's type. Formats neither store nor read this. */
typedef enum tarn_typing {
    TARN_TYPED,       /* By the source's schema, or by whoever made the table. */
    TARN_DECLARED,    /* By the user: it stays as it is. */
    TARN_INFERRED,    /* From a JSON value. */
    TARN_PLACEHOLDER, /* The element of a list that has so far held only nulls, or nothing. */
} tarn_typing;

typedef enum tarn_default_kind {
    TARN_INITIAL_DEFAULT, /* For the rows that were stored before the field was added. */
    TARN_WRITE_DEFAULT,   /* For new rows that do not give the field. */
    TARN_DEFAULT_KIND_COUNT,
} tarn_default_kind;

/* Owns its names, doc, children and defaults. */
typedef struct tarn_field {
    int32_t id;
    char *name;
    char *doc; /* May be NULL. */
    bool required;
    tarn_type type;
    tarn_typing typing;
    struct tarn_field *children;
    size_t child_count;
    struct tarn_column *defaults[TARN_DEFAULT_KIND_COUNT]; /* One row each, or NULL: see model/defaults.h. */
    /* Earlier names, which a source may still use. Formats neither store nor read them. */
    tarn_strings aliases;
} tarn_field;

/* `root` is a struct with id 0 and no name, whose children are the columns. */
typedef struct tarn_schema {
    tarn_field root;
    int32_t last_id; /* The highest id the table ever gave out. */
} tarn_schema;

#define TARN_EMPTY_SCHEMA ((tarn_schema){.root = {.type = {.kind = TARN_STRUCT}}})

void tarn_field_dispose(tarn_field *field);
/* A deep copy. After a failure `out` is zeroed. */
TARN_NODISCARD bool tarn_field_copy(const tarn_field *field, tarn_field *out);
/* Appends an optional child, and returns it or NULL. Pointers to its siblings go stale. */
tarn_field *tarn_field_add(tarn_field *parent, int32_t id, tarn_bytes name, tarn_type type);
/* The child of that name, in exactly that case if there is one, else in any case, else by an alias. NULL if
 * none. */
tarn_field *tarn_field_child(const tarn_field *parent, tarn_bytes name);
bool tarn_field_has_alias(const tarn_field *field, tarn_bytes name);
/* Gives `to` those of `from` too. False if memory ran out. */
TARN_NODISCARD bool tarn_field_copy_aliases(const tarn_field *from, tarn_field *to);
/* The field with that id at any depth, or NULL. */
tarn_field *tarn_field_find(const tarn_field *root, int32_t id);
/* The field that `path` names: a column of exactly that name, else a dotted path through structs. */
tarn_field *tarn_field_resolve(const tarn_field *root, tarn_bytes path);
/* Whether ids, names, types and nullability agree at every depth. */
bool tarn_field_equal(const tarn_field *a, const tarn_field *b);
/* The fields below this one, at every depth. */
size_t tarn_field_count(const tarn_field *field);
/* Appends the children's names, with commas between them, for a message. */
void tarn_field_list_names(const tarn_field *parent, tarn_buf *out);

void tarn_schema_dispose(tarn_schema *schema);
TARN_NODISCARD bool tarn_schema_copy(const tarn_schema *schema, tarn_schema *out);
/* Appends a deep copy of `model`, with fresh ids, to `parent`, a field of `schema`. Returns it or NULL. */
tarn_field *tarn_schema_graft(tarn_schema *schema, tarn_field *parent, const tarn_field *model);
/* Gives the field and all within it the ids that follow `last_id`, which it advances. */
void tarn_field_renumber(tarn_field *field, int32_t *last_id);
