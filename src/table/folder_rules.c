#include "table/folder_rules.h"

#include "base/utf8.h"

bool tarn_folder_escapes(uint8_t byte)
{
    return byte < ' ' || byte == 0x7F || strchr("\"#%'*/:=?\\{[]^", byte) != NULL;
}

size_t tarn_folder_value_size(tarn_bytes value)
{
    size_t size = value.size;
    for (size_t i = 0; i < value.size; i++)
        size += tarn_folder_escapes(value.data[i]) || (i == 0 && value.data[i] == '.') ? 2 : 0;
    return size;
}

/* The name is Avro's, which spells any other character as "_x" and its code, and starts with no digit. */
size_t tarn_folder_label_size(const char *column)
{
    size_t size = strlen("=") + (column[0] >= '0' && column[0] <= '9');
    for (tarn_bytes rest = tarn_bytes_of(column); rest.size > 0;) {
        uint32_t code = rest.data[0];
        rest = tarn_bytes_after(rest, TARN_MAX(tarn_utf8_decode(rest, &code), 1));
        bool is_plain =
            (code >= '0' && code <= '9') || ((code | 0x20) >= 'a' && (code | 0x20) <= 'z') || code == '_';
        size += is_plain ? 1 : strlen("_x");
        for (; !is_plain && code > 0; code >>= 4)
            size++;
    }
    return size;
}
