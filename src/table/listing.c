#include "table/listing.h"

void tarn_listing_dispose(tarn_listing *listing)
{
    tarn_schema_dispose(&listing->schema);
    tarn_field_dispose(&listing->stored);
    tarn_partition_spec_dispose(&listing->spec);
    tarn_strings_dispose(&listing->live);
    tarn_strings_dispose(&listing->retained);
    *listing = (tarn_listing){0};
}
