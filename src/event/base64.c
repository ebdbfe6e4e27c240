#include "event/base64.h"

#include <openssl/evp.h>

void tarn_quote_base64(tarn_bytes bytes, tarn_buf *out)
{
    size_t size = (bytes.size + 2) / 3 * 4;
    uint8_t *room = tarn_buf_extend(out, size + 2);
    if (!room)
        return;
    EVP_EncodeBlock(room + 1, bytes.data, (int)bytes.size);
    room[0] = room[size + 1] = '"';
}
