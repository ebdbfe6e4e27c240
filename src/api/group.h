/* The name of a pipeline that was given none. A restart finds its mark by this name, so the same options
 * must give the same name in every release. */
#pragma once

#include "api/request.h"

/* "tarn-" and a hash of the warehouse, the catalog, the format, `decode` and the table selection, in the
 * request's arena. NULL if memory ran out. */
const char *tarn_default_group(tarn_request *request, const char *decode);
