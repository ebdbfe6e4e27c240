/* The servers that the copies reach by HTTP. Each answers at once; network.c adds the time and the faults. */
#pragma once

#include "http/http.h"

#define SIM_BUCKET_SERVER "http://s3.invalid"
#define SIM_CATALOG_SERVER "http://catalog.invalid"
#define SIM_BUCKET_NAME "bucket"
#define SIM_BUCKET_WAREHOUSE "s3://" SIM_BUCKET_NAME "/lake"

/* An S3 store with one bucket. It has conditional writes, and no multipart uploads. */
void sim_bucket_begin(void);
void sim_bucket_serve(const tarn_http_request *request, tarn_http_response *out);

/* An Iceberg REST catalog, which keeps its tables in that bucket. */
void sim_catalog_begin(void);
void sim_catalog_serve(const tarn_http_request *request, tarn_http_response *out);
void sim_catalog_end(void);
