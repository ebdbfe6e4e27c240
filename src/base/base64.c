#include "base/base64.h"

#include <openssl/evp.h>

void tarn_buf_base64(tarn_buf *out, tarn_bytes bytes)
{
    out->failed |= bytes.size > INT32_MAX / 2;
    if (!out->failed && tarn_buf_reserve(out, (bytes.size + 2) / 3 * 4 + 1))
        out->size += (size_t)EVP_EncodeBlock(out->data + out->size, bytes.data, (int)bytes.size);
}

void tarn_quote_base64(tarn_bytes bytes, tarn_buf *out)
{
    tarn_buf_byte(out, '"');
    tarn_buf_base64(out, bytes);
    tarn_buf_byte(out, '"');
}
