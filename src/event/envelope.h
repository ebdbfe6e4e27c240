/* What the dialects' decoders share. Only this folder includes it. */
#pragma once

#include "base/strings.h"
#include "event/decoder.h"
#include "json/keys.h"

enum {
    TARN_OTHER_MEMBER = -2
};

struct tarn_decoder {
    tarn_dialect dialect;
    bool names_by_database;
    tarn_json_keys envelope, payload, source, image, key_envelope; /* Each for one place in the messages. */
    tarn_layouts layouts, other_blocks;
    tarn_event_row *rows;
    size_t row_capacity;
    tarn_json_token listed_key; /* The array in which the last message named its key's columns, or null. */
    tarn_buf images, olds;      /* Of tarn_json_token: the elements of Canal's two arrays of rows. */
    tarn_buf database, table, origin, statement, key_names, scratch;
    tarn_buf key_list; /* The array that `key_names` came from, if it did. */
    tarn_buf trimmed,
        unchanged; /* An image without some of its members, and the names of the placeholders. */
    tarn_strings kept;
    tarn_bytes source_text; /* The "source" of the last change, unless that is from a snapshot. */
};

/* The index of the key's name among `names`, which ends with NULL, or TARN_OTHER_MEMBER. */
int32_t tarn_find_member(tarn_bytes name, const char *const *names);

TARN_INLINE int32_t tarn_member_tag(tarn_json_key *key, const char *const *names)
{
    if (TARN_UNLIKELY(key->tag == TARN_JSON_UNTAGGED))
        key->tag = tarn_find_member(key->name, names);
    return key->tag;
}

/* Reads the value of the member with that tag into `tokens[tag]`, or passes over it. */
TARN_INLINE bool tarn_take_member(tarn_json *in, int32_t tag, tarn_json_token *tokens)
{
    tarn_json_token other, *token = tag < 0 ? &other : &tokens[tag];
    return in->at < in->end && *in->at == '"' ? tarn_json_string(in, token) : tarn_json_value(in, token);
}

/* Reads a whole object. `tokens` has a place for each name; those of absent members are left alone. */
bool tarn_take_members(tarn_json *in, tarn_json_keys *keys, const char *const *names,
                       tarn_json_token *tokens);

/* As tarn_json_value, but faster for a whole row, whose keys it predicts. */
bool tarn_take_image(tarn_decoder *decoder, tarn_json *in, tarn_json_token *out);

/* The same, and sets `*has_placeholder` if a member's value is one. */
bool tarn_take_debezium_image(tarn_decoder *decoder, tarn_json *in, tarn_json_token *out,
                              bool *has_placeholder);
/* Takes the placeholders out of the event's only row, and if `is_flat` its metadata. */
TARN_NODISCARD tarn_status tarn_trim_image(tarn_decoder *decoder, bool is_flat, tarn_error *err);

/* A string's text, which may lie in `scratch`; empty for any other value. */
TARN_INLINE tarn_bytes tarn_member_text(const tarn_json_token *token, tarn_buf *scratch)
{
    return token->kind == TARN_JSON_STRING ? tarn_json_text(token, scratch) : (tarn_bytes){0};
}

/* Appends a row to the event. `old` counts only if it is an object. */
TARN_NODISCARD tarn_status tarn_event_add_row(tarn_decoder *decoder, tarn_event *event,
                                              const tarn_json_token *image, const tarn_json_token *old,
                                              tarn_error *err);

/* Each reads the object at `in->at`. A failure with a fault in `in` need not fill `err`. */
tarn_status tarn_decode_canal(tarn_decoder *decoder, tarn_json *in, tarn_event *out, tarn_error *err);
tarn_status tarn_decode_debezium(tarn_decoder *decoder, tarn_json *in, tarn_event *out, tarn_error *err);
tarn_status tarn_decode_maxwell(tarn_decoder *decoder, tarn_json *in, tarn_event *out, tarn_error *err);

/* From the members that give a change's place in the database's log, which both halves of a key change share.
 */
uint64_t tarn_move_mark(const tarn_json_token *members, size_t count);

/* In flattened.c. */

/* Whether the object is a flattened record, and one that shows its stream's deletes to have values. */
bool tarn_flat_is_evident(tarn_bytes row, const tarn_message *message);
bool tarn_is_flat_metadata(const tarn_decoder *decoder, tarn_bytes name);
/* `out` has its message. `layout` may be NULL. */
tarn_status tarn_decode_flat(tarn_decoder *decoder, tarn_bytes row, tarn_layout *layout, tarn_event *out,
                             tarn_error *err);
tarn_status tarn_decode_flat_tombstone(tarn_decoder *decoder, tarn_event *out, tarn_error *err);
