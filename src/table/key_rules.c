#include "table/key_rules.h"

#include <strings.h>

bool tarn_index_hashes_keys(const char *index)
{
    return index && strcasecmp(index, "BUCKET") == 0;
}

bool tarn_index_is_per_partition(const char *index)
{
    return index && (strcasecmp(index, "BLOOM") == 0 || strcasecmp(index, "SIMPLE") == 0 ||
                     tarn_index_hashes_keys(index));
}

bool tarn_payload_overwrites(const char *payload)
{
    const char *dot = payload ? strrchr(payload, '.') : NULL;
    return payload && strcmp(dot ? dot + 1 : payload, "OverwriteWithLatestAvroPayload") == 0;
}
