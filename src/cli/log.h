/* The lines on standard error: for people, or with --log-format json one object each. */
#pragma once

#include <jansson.h>

#include "tarn/tarn.h"

/* Follows the options from now on. Until it is called, lines are text. */
void cli_log_choose(const tarn_options *options);
bool cli_log_is_json(void);

/* `details` are further members for JSON, which this takes over; or NULL. */
void cli_log_info(const char *event, const char *message, json_t *details);
void cli_log_warning(const char *message);
void cli_log_error(const char *message);
