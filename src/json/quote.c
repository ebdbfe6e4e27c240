#include "json/quote.h"

void tarn_quote_json(tarn_bytes text, tarn_buf *out)
{
    static const char special[] = "\"\\\n\r\t", letters[] = "\"\\nrt";
    size_t start = 0;
    TARN_ASSERT(text.data || text.size == 0);
    tarn_buf_byte(out, '"');
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = text.data[i];
        if (byte >= ' ' && byte != '"' && byte != '\\')
            continue;
        tarn_buf_append(out, text.data + start, i - start);
        start = i + 1;
        const char *known = byte ? strchr(special, byte) : NULL;
        if (known)
            tarn_buf_printf(out, "\\%c", letters[known - special]);
        else
            tarn_buf_printf(out, "\\u%04x", byte);
    }
    tarn_buf_add(out, tarn_bytes_after(text, start));
    tarn_buf_byte(out, '"');
}
