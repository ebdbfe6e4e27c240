#include "base/utf8.h"

#include <locale.h>
#include <pthread.h>
#include <wctype.h>

size_t tarn_utf8_decode(tarn_bytes text, uint32_t *code)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    if (text.size == 0)
        return 0;
    uint8_t lead = text.data[0];
    if (lead < 0x80) {
        *code = lead;
        return 1;
    }
    size_t size = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
    if (lead < 0xC0 || lead > 0xF4 || text.size < size)
        return 0;
    uint32_t value = lead & (0x7FU >> size);
    for (size_t i = 1; i < size; i++) {
        if ((text.data[i] & 0xC0) != 0x80)
            return 0;
        value = value << 6 | (text.data[i] & 0x3FU);
    }
    if (value < least[size] || value > 0x10FFFF || (value >= 0xD800 && value < 0xE000))
        return 0;
    *code = value;
    return size;
}

size_t tarn_utf8_encode(uint32_t code, uint8_t out[4])
{
    static const uint8_t lead[] = {0, 0, 0xC0, 0xE0, 0xF0};
    size_t size = code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
    for (size_t i = size - 1; i > 0; i--, code >>= 6)
        out[i] = (uint8_t)(0x80 | (code & 0x3F));
    out[0] = (uint8_t)(lead[size] | code);
    return size;
}

bool tarn_utf8_valid(tarn_bytes text)
{
    uint32_t code;
    for (size_t size; (size = tarn_utf8_decode(text, &code)) > 0;)
        text = tarn_bytes_after(text, size);
    return text.size == 0;
}

tarn_bytes tarn_utf8_prefix(tarn_bytes text, size_t count)
{
    for (size_t i = 0; i < text.size; i++)
        if ((text.data[i] & 0xC0) != 0x80 && count-- == 0)
            return tarn_bytes_over(text.data, i);
    return text;
}

static locale_t unicode;

static void load_unicode(void)
{
    unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

uint32_t tarn_unicode_case(uint32_t code, bool to_upper)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (code < 0x80)
        return (code | 0x20) < 'a' || (code | 0x20) > 'z' ? code : to_upper ? code & ~0x20U : code | 0x20;
    pthread_once(&once, load_unicode);
    return !unicode ? code : to_upper ? towupper_l(code, unicode) : towlower_l(code, unicode);
}

bool tarn_utf8_same_name(tarn_bytes a, tarn_bytes b)
{
    for (;;) {
        uint32_t in_a, in_b;
        size_t a_size = tarn_utf8_decode(a, &in_a), b_size = tarn_utf8_decode(b, &in_b);
        if (a_size == 0 || b_size == 0)
            return tarn_bytes_equal(a, b);
        if (in_a != in_b && tarn_unicode_case(in_a, false) != tarn_unicode_case(in_b, false))
            return false;
        a = tarn_bytes_after(a, a_size);
        b = tarn_bytes_after(b, b_size);
    }
}
