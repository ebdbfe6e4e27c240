/* Works out from a ledger's entries what each table should hold, and holds that against what it does. This is
 * a second account of how changes apply: it shares nothing with the key index. */
#pragma once

#include "audit/entries.h"
#include "audit/findings.h"

/* Counts the findings in the accounts, which are the twins' `own`. */
TARN_NODISCARD tarn_status tarn_balance(const tarn_rehearsal *rehearsal, const tarn_ledger *ledger,
                                        size_t memory_bytes, tarn_findings *findings, tarn_error *err);
/* A finding about the message that an entry came from, or with NULL about none. */
tarn_finding tarn_finding_at(const tarn_rehearsal *rehearsal, tarn_finding_kind kind, const char *table,
                             const tarn_entry *entry);
