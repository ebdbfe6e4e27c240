/* What a tarn_options holds: text as it was given, and where. request.h gives it meaning. */
#pragma once

#include "api/option_table.h"

typedef struct tarn_setting {
    const tarn_option *option;
    const char *value;
    const char *file; /* NULL for a flag. */
    size_t line;
    size_t section;                   /* 0 for all tables; else it counts from 1 in `globs`. */
    const tarn_option_info *job_flag; /* The flag of a job that it was translated from, or NULL. */
} tarn_setting;

struct tarn_options {
    tarn_command command;
    tarn_setting *settings; /* In the order given. */
    size_t count, capacity;
    tarn_strings globs; /* Of the file's table sections. */
    tarn_arena arena;
};

/* Where a name was typed, which decides the options that it can mean and how a message spells them. */
typedef enum tarn_option_place {
    TARN_AS_FLAG,
    TARN_AS_KEY,
    TARN_AS_TABLE_KEY,
} tarn_option_place;

/* TARN_MISUSE suggests the nearest name. */
TARN_NODISCARD tarn_status tarn_options_find(const tarn_options *options, const char *name,
                                             tarn_option_place place, const tarn_option **out,
                                             tarn_error *err);
/* Copies the setting's value. Its `file` must live as long as `options`. */
TARN_NODISCARD tarn_status tarn_options_add(tarn_options *options, tarn_setting setting, tarn_error *err);
/* The last setting of `option` for all tables, by a flag if there is one. NULL if none. */
const tarn_setting *tarn_options_last(const tarn_options *options, const tarn_option *option);
/* Adds a job's flag to `err`, by its letter and its name, since a letter may stand for several. */
void tarn_flag_blame(const tarn_option_info *flag, tarn_error *err);
/* Adds to `err` where the setting was given. */
tarn_status tarn_setting_blame(const tarn_setting *setting, tarn_error *err);
