#include "event/placeholder.h"

#define TEXT TARN_PLACEHOLDER_TEXT
#define QUOTED(text) "\"" text "\""

static const char *const spellings[] = {
    QUOTED(TEXT),
    QUOTED(TARN_PLACEHOLDER_BASE64),
    QUOTED(TARN_PLACEHOLDER_HEX),
    "[" QUOTED(TEXT) "]",
    "[" QUOTED(TARN_PLACEHOLDER_BASE64) "]",
    /* Arrays of integers and of dates. */
    "[95,95,100,101,98,101,122,105,117,109,95,117,110,97,118,97,105,108,97,98,108,101,95,118,97,108,117,101]",
    "[" QUOTED("b68a35a7-17ad-35b3-af2a-ae46edb4545a") "]",
    /* An hstore as a map, and as JSON text. */
    "{" QUOTED(TEXT) ":" QUOTED(TEXT) "}",
    QUOTED("{\\\"" TEXT "\\\":\\\"" TEXT "\\\"}"),
};

/* A tool on the way may have put white space between the tokens of an array or an object. */
static bool is_spelt(tarn_bytes text, const char *spelling)
{
    bool is_in_string = false;
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == (uint8_t)*spelling)
            is_in_string ^= *spelling++ == '"';
        else if (is_in_string || text.data[i] > ' ')
            return false;
    }
    return !*spelling;
}

bool tarn_spells_placeholder(const tarn_json_token *value)
{
    for (size_t i = 0; i < TARN_COUNT(spellings); i++)
        if (is_spelt(tarn_json_source(value), spellings[i]))
            return true;
    return false;
}
