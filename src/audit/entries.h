/* What the source says of one table and what the table holds, as entries of a ledger.
 *
 * Both sides are put in the stored table's terms as they come: its columns, in its types. Which stored column
 * one of the source's ends up as is known only after the last rename, so at first that is a guess. If it was
 * wrong, the source is read again with the lessons of the first reading. */
#pragma once

#include "audit/ledger.h"
#include "audit/rehearsal.h"

typedef enum tarn_entry_kind {
    TARN_ENTRY_STORED,
    TARN_ENTRY_PUT,
    TARN_ENTRY_DELETE,
} tarn_entry_kind;

/* After it come the digests of its columns, its identity and its ordering value. The identity is the table's
 * number as a uint32_t and then the key; or without a key the digest of the row, in place of the columns'. */
typedef struct tarn_entry {
    int64_t offset;
    uint32_t stream, row;
    uint32_t era; /* How many truncates and changes of the key came before it. */
    uint32_t identity_size, order_size;
    uint16_t digest_count;
    uint8_t kind;
} tarn_entry;

static inline uint64_t *tarn_entry_digests(const tarn_entry *entry)
{
    return (uint64_t *)(entry + 1);
}

static inline tarn_bytes tarn_entry_identity(const tarn_entry *entry)
{
    return tarn_bytes_over(tarn_entry_digests(entry) + entry->digest_count, entry->identity_size);
}

static inline tarn_bytes tarn_entry_order(const tarn_entry *entry)
{
    return tarn_bytes_over(tarn_entry_identity(entry).data + entry->identity_size, entry->order_size);
}

static inline size_t tarn_entry_size(const tarn_entry *entry)
{
    return sizeof *entry + entry->digest_count * sizeof(uint64_t) +
           ((size_t)entry->identity_size + entry->order_size + 7) / 8 * 8;
}

typedef enum tarn_column_rule {
    TARN_COMPARED,
    TARN_COMPARED_LENIENTLY,
    TARN_NOT_COMPARED,
} tarn_column_rule;

/* One table's side of the ledger. */
typedef struct tarn_account {
    tarn_twin *twin;
    tarn_ledger *ledger;
    json_t *lessons, *guesses; /* For each column of the sink: its first name, and the stored one's id. */
    const tarn_field **targets;
    size_t target_count, target_capacity;
    tarn_column_rule *rules; /* For each stored column. */
    uint64_t generation;
    bool is_scanned, recodes;
    bool has_departure;     /* The last change was a delete whose row may come back under another key. */
    tarn_identity identity; /* In the stored table's ids. */
    tarn_key_scope scope;
    tarn_buf digests, key;

    const char *obstacle; /* Why the table cannot be checked, or NULL. */
    bool is_partial;      /* It may hold rows of messages that were not read. */
    bool has_rejects;     /* That are not among the dead letters. */
    uint32_t first_era;   /* Entries of earlier ones were made for another key, and do not count. */
    tarn_entry truncate;  /* The place and the era of the last one. */
    int64_t stored_rows, changes;
    int64_t lost, doubled, stale, extra, unchecked;
} tarn_account;

/* `lessons` are those of an earlier reading, or NULL. All is borrowed. */
TARN_NODISCARD tarn_status tarn_account_new(tarn_twin *twin, tarn_ledger *ledger, json_t *lessons,
                                            tarn_account **out, tarn_error *err);
void tarn_account_free(tarn_account *account);
/* Follows the sink's shape, and the first time enters the stored rows. */
TARN_NODISCARD tarn_status tarn_account_follow(tarn_account *account, tarn_error *err);
TARN_NODISCARD tarn_status tarn_account_enter(tarn_account *account, const tarn_chunk_output *output,
                                              tarn_error *err);
/* Once the source is read: whether `guesses`, which this corrects, should be the lessons of another reading.
 */
TARN_NODISCARD tarn_status tarn_account_review(tarn_account *account, bool *is_wrong, tarn_error *err);
/* The digests of a stored batch, a row after another, in `account->digests`. */
TARN_NODISCARD tarn_status tarn_account_digest(tarn_account *account, const tarn_column *batch,
                                               tarn_error *err);
