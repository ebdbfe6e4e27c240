/* tarn's public interface. A command is named as on the command line, and given its options as text:
 *
 *     tarn_options_new("ingest", &options, &err);
 *     tarn_options_set(options, "from", "orders.jsonl", &err);
 *     tarn_options_set(options, "decode", "canal", &err);
 *     tarn_run_ingest(options, NULL, NULL, &err);
 *     tarn_options_free(options);
 *
 * Arguments are borrowed for the call. The library does not print, exit or handle signals. */
#ifndef TARN_TARN_H
#define TARN_TARN_H

#include <stdbool.h>
#include <stddef.h>

#include "tarn/error.h"
#include "tarn/report.h"

#ifdef __cplusplus
extern "C" {
#endif

/* "MAJOR.MINOR.PATCH" */
TARN_API const char *tarn_version_text(void);

/* The options of one command. One thread at a time. */
typedef struct tarn_options tarn_options;

/* Owned by the library, and valid for ever. Members are only ever added at the end. */
typedef struct tarn_option_info {
    const char *name;          /* "commit-interval": the long flag, and the key in a YAML file. */
    const char *argument;      /* "DURATION". NULL for a switch, whose value is "true" or "false". */
    const char *default_value; /* May be NULL. */
    const char *help;
    char letter;     /* Its short flag, or 0. */
    bool repeatable; /* Values add up. Otherwise the last one counts. */
    bool per_table;  /* It may stand in a table's section of a YAML file. */
    bool required;
} tarn_option_info;

/* `command` is "ingest", "scan", "sql", "maintain", "verify", "replay", "status" or "generate". */
TARN_API TARN_NODISCARD tarn_status tarn_options_new(const char *command, tarn_options **out,
                                                     tarn_error *err);
TARN_API void tarn_options_free(tarn_options *options);
/* Lists the command's options: NULL once `index` is past the last. */
TARN_API const tarn_option_info *tarn_options_describe(const tarn_options *options, size_t index);
/* Checks the name now, and the value when a run starts, before it does any work. Setting "config" loads that
 * YAML file; what is set here overrides the file's top level, in whichever order they come. */
TARN_API TARN_NODISCARD tarn_status tarn_options_set(tarn_options *options, const char *name,
                                                     const char *value, tarn_error *err);
/* The last value in force for all tables, else the default, else NULL. It lives as long as `options`. */
TARN_API const char *tarn_options_get(const tarn_options *options, const char *name);

/* Takes the next piece of output. False ends the run, with TARN_OK. */
typedef bool (*tarn_output_fn)(void *context, const void *data, size_t size);

/* Checks the options of "ingest" as a run would, and writes them as the YAML that "config" loads. */
TARN_API TARN_NODISCARD tarn_status tarn_options_print(const tarn_options *options, tarn_output_fn write,
                                                       void *context, tarn_error *err);

/* Streams the sources into tables until they end or the observer says stop, and commits what is buffered.
 * `observer` and `totals` may be NULL. After a failure the tables are as their last commits left them.
 * The "threads", "memory" and "cache-dir" options are set for the whole process. */
TARN_API TARN_NODISCARD tarn_status tarn_run_ingest(const tarn_options *options,
                                                    const tarn_observer *observer, tarn_progress *totals,
                                                    tarn_error *err);

/* Takes the options of "ingest", reads a sample, and writes as text the tables that a run would make of it.
 * It changes nothing, and neither does tarn_run_ingest with "dry-run". `observer` and `write` may be NULL. */
TARN_API TARN_NODISCARD tarn_status tarn_run_preview(const tarn_options *options,
                                                     const tarn_observer *observer, tarn_output_fn write,
                                                     void *context, tarn_error *err);

/* Writes the rows of `table`, which is "db.table" or the path of a table, as UTF-8 text. */
TARN_API TARN_NODISCARD tarn_status tarn_run_scan(const tarn_options *options, const char *table,
                                                  tarn_output_fn write, void *context, tarn_error *err);

/* Compacts `table`, which is "db.table" or a table's folder, cleans it, and writes what was done, even if a
 * step failed. The "threads", "memory" and "cache-dir" options are set for the whole process. */
TARN_API TARN_NODISCARD tarn_status tarn_run_maintain(const tarn_options *options, const char *table,
                                                      tarn_output_fn write, void *context, tarn_error *err);

/* Writes how `table`, a name or a folder, is doing, or if that is NULL, every table. One that cannot be read
 * is listed with the reason, and the first such failure is then returned. */
TARN_API TARN_NODISCARD tarn_status tarn_run_status(const tarn_options *options, const char *table,
                                                    tarn_output_fn write, void *context, tarn_error *err);

/* Makes test messages: those of the file `simulation`, or if that is NULL, of the "kind" option. `write`
 * takes what is meant for standard output, in whole lines. The observer's `progress` is called before each
 * message and during pauses. It and `totals`, which count messages and bytes, may be NULL. */
TARN_API TARN_NODISCARD tarn_status tarn_run_generate(const tarn_options *options, const char *simulation,
                                                      const tarn_observer *observer, tarn_output_fn write,
                                                      void *context, tarn_progress *totals, tarn_error *err);

#ifdef __cplusplus
}
#endif

#endif
