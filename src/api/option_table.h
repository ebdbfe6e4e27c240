/* Every option of every command. The flags, the YAML keys, the help and docs/options.md all come from it. */
#pragma once

#include "api/request.h"

typedef struct tarn_option {
    tarn_option_info info;
    unsigned commands; /* The tarn_command bits of those that take it. */
    bool early;        /* It has a say in opening the warehouse, so it is applied before that. */
    bool merges;       /* Flags add to a file's values, where otherwise they replace them. */
    bool pairs;        /* Each value is "key=value", so YAML may give a map. */
    bool may_be_empty;
    bool is_not_lent;   /* The commands that take the options of an ingest do not take this one. */
    const char *secret; /* If its value is one: the variable that --print-config names in its place. */
    /* NULL for "config", which is loaded as it is set. `value` outlives the request. */
    tarn_status (*apply)(tarn_request *request, const char *value, tarn_error *err);
} tarn_option;

static inline bool tarn_option_serves(const tarn_option *option, tarn_command command)
{
    return option->commands & command &&
           !(option->is_not_lent && command & TARN_INGEST && command != TARN_INGEST);
}

/* Ends with an option that has no name. */
extern const tarn_option tarn_option_table[];
