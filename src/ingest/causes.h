/* Rejects summed up by table and cause, each with the step that mends it. A zeroed tarn_causes has none. */
#pragma once

#include "base/buf.h"
#include "base/map.h"

/* Why a replay leaves a letter that may itself be sound. */
#define TARN_CANNOT_TELL "nothing tells whether its row has changed later"
#define TARN_NOT_DUE "ingest has not yet committed the messages before it"
#define TARN_LATE_STATEMENT "it is a statement, which cannot be followed out of its order"
#define TARN_NAME_TAKEN "the source has since given the name of one of its columns to another"
#define TARN_OVERLAID "a later change has replaced only some of its values"
#define TARN_GIVES_NO_ROW "with these flags it gives no row for any table"

typedef struct tarn_causes {
    struct tarn_cause *items;
    size_t count, capacity;
    tarn_map places;
    tarn_arena texts;
    tarn_buf name;
    int64_t others; /* Rows whose causes were too many to list. */
} tarn_causes;

void tarn_causes_dispose(tarn_causes *causes);
/* `target` is empty if the table is not known. False if memory ran out. */
TARN_NODISCARD bool tarn_causes_add(tarn_causes *causes, const char *target, const char *reason);
/* Gives a line for each cause, the most common first. `fate` is what became of the rows: "rejected". Nothing
 * may be added afterwards. */
void tarn_causes_tell(tarn_causes *causes, const char *fate, const tarn_warnings *to);
/* Whether a reject with that reason stands for all the rows of its message. */
bool tarn_reason_is_of_message(const char *reason);
