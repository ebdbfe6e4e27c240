/* The version, which the build defines. */
#include "tarn/tarn.h"

const char *tarn_version_text(void)
{
    return TARN_VERSION;
}
