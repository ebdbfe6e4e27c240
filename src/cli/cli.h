/* What the commands of the tarn program share. The program uses nothing but the public interface. */
#pragma once

#include <stdio.h>

#include "tarn/job.h"

enum {
    EXIT_MISUSE = 2,
    EXIT_JOB_USAGE = 255, /* As the Spark jobs' parser has it. */
};

typedef struct cli_example {
    const char *purpose, *line;
} cli_example;

typedef struct cli_command {
    const char *name;
    const char *operand; /* What its one argument is called, or NULL if it takes none. */
    bool operand_is_optional;
    const char *summary, *description;
    const cli_example *examples; /* Ends with a zeroed one. */
    /* Returns the exit status. NULL for one of the Spark jobs. */
    int (*run)(const tarn_options *options, const char *operand);
} cli_command;

extern const cli_command cli_ingest, cli_scan, cli_sql, cli_maintain, cli_verify, cli_replay, cli_status,
    cli_generate;
extern const cli_command cli_log_job, cli_canal_job, cli_debezium_job;

/* Runs a job with the flags among `words`, which ends with NULL, and returns the exit status. */
int cli_run_job(const cli_command *command, char **words);

/* Prints "tarn: " and the message as one line on standard error, and returns `exit_status`. */
int cli_fail(int exit_status, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Prints the library's error, and returns the exit status that goes with it. */
int cli_report(const tarn_error *err);
/* The exit status after writing to standard output failed with `error`, or did not if that is 0. */
int cli_output_status(int error);

/* The same, once what was printed has been flushed. */
int cli_finish_printing(void);

/* A tarn_output_fn. `context` is the int where the errno of a failed write goes. */
bool cli_write_output(void *context, const void *data, size_t size);

/* From now on SIGTERM and Ctrl-C only ask the run to stop. */
void cli_handle_signals(void);
/* The same for the next Ctrl-C alone, and an earlier one is forgotten. */
void cli_handle_interrupt(void);
bool cli_is_stopping(void);

typedef struct cli_arguments {
    const char *operand;
    bool wants_help;
} cli_arguments;

/* Sets the flags among `words`, which ends with NULL. Returns the exit status of a mistake, or 0. */
int cli_parse(const cli_command *command, char **words, tarn_options *options, cli_arguments *out);

/* `commands` ends with NULL. */
void cli_print_overview(const cli_command *const *commands, FILE *out);
void cli_print_help(const cli_command *command, const tarn_options *options);
void cli_print_job_help(const cli_command *command, const tarn_job *job, FILE *out);
