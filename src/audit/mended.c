#include "audit/mended.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/hash.h"

typedef struct version_name {
    char text[17];
} version_name;

static version_name name_of(tarn_bytes version)
{
    version_name out;
    snprintf(out.text, sizeof out.text, "%016" PRIx64, tarn_hash(version));
    return out;
}

bool tarn_mended_add(json_t *all, tarn_bytes version, const tarn_mended *change)
{
    return json_object_set_new(all, name_of(version).text,
                               json_pack("[IIIIb]", (json_int_t)change->rejected_ms,
                                         (json_int_t)change->stream_hash, (json_int_t)change->offset,
                                         (json_int_t)change->row, change->is_whole)) == 0;
}

bool tarn_mended_find(const json_t *all, tarn_bytes version, tarn_mended *out)
{
    json_t *found = all ? json_object_get(all, name_of(version).text) : NULL;
    json_int_t rejected_ms = 0, stream_hash = 0, offset = 0, row = 0;
    int is_whole = 0;
    if (!found || json_unpack(found, "[IIIIb]", &rejected_ms, &stream_hash, &offset, &row, &is_whole) != 0)
        return false;
    *out = (tarn_mended){rejected_ms, (uint64_t)stream_hash, offset, row, is_whole};
    return true;
}
