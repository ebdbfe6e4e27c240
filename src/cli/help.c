/* Help: a command's purpose, its flags from the library's option table, then examples. */
#include <string.h>

#include "cli/cli.h"

enum {
    LINE_WIDTH = 100,
    HELP_COLUMN = 30,
};

void cli_print_overview(const cli_command *const *commands, FILE *out)
{
    fputs("tarn streams JSON logs and database changes into Iceberg and Hudi tables, exactly once.\n\n"
          "Usage: tarn COMMAND [FLAGS]\n\nCommands:\n",
          out);
    for (size_t i = 0; commands[i]; i++)
        fprintf(out, "  %-13s %s\n", commands[i]->name, commands[i]->summary);
    fputs("\nFlags:\n  -h, --help  Show this, or after a command, its flags.\n"
          "  --version   Show the version.\n\nExamples:\n",
          out);
    for (size_t i = 0; commands[i] && commands[i]->run; i++)
        fprintf(out, "  %s\n", commands[i]->examples[0].line);
}

/* Goes on from `column`, and indents further lines by `indent`. */
static void print_wrapped(const char *text, int column, int indent, FILE *out)
{
    while (*text) {
        int size = (int)strcspn(text, " ");
        if (column > indent && column + 1 + size > LINE_WIDTH)
            column = fprintf(out, "\n%*s", indent, "") - 1;
        column += fprintf(out, "%s%.*s", column > indent ? " " : "", size, text);
        text += size + (text[size] == ' ');
    }
    fputc('\n', out);
}

static void print_flag(const tarn_option_info *info, FILE *out)
{
    char text[512];
    int column = info->letter ? fprintf(out, "  -%c, --%s", info->letter, info->name)
                              : fprintf(out, "  --%s", info->name);
    if (info->argument)
        column += fprintf(out, " %s", info->argument);
    if (column >= HELP_COLUMN)
        column = fprintf(out, "\n") - 1;
    fprintf(out, "%*s", HELP_COLUMN - column, "");
    if (info->default_value)
        snprintf(text, sizeof text, "%s Default: %s", info->help, info->default_value);
    else
        snprintf(text, sizeof text, "%s%s", info->help,
                 info->repeatable ? " Repeatable."
                 : info->required ? " Required."
                                  : "");
    print_wrapped(text, HELP_COLUMN, HELP_COLUMN, out);
}

static void print_usage(const cli_command *command, FILE *out)
{
    print_wrapped(command->description, 0, 0, out);
    fprintf(out, "\nUsage: tarn %s%s%s [FLAGS]\n\nFlags:\n", command->name, command->operand ? " " : "",
            command->operand ? command->operand : "");
}

static void print_examples(const cli_command *command, FILE *out)
{
    fputs("\nExamples:", out);
    for (const cli_example *example = command->examples; example->line; example++)
        fprintf(out, "\n  # %s\n  %s\n", example->purpose, example->line);
}

void cli_print_help(const cli_command *command, const tarn_options *options)
{
    const tarn_option_info *info;
    print_usage(command, stdout);
    for (size_t i = 0; (info = tarn_options_describe(options, i)); i++)
        print_flag(info, stdout);
    print_examples(command, stdout);
}

void cli_print_job_help(const cli_command *command, const tarn_job *job, FILE *out)
{
    const tarn_option_info *info;
    print_usage(command, out);
    for (size_t i = 0; (info = tarn_job_describe(job, i)); i++)
        print_flag(info, out);
    print_flag(&(tarn_option_info){"print-config",
                                   .help = "Print the job as YAML for tarn ingest -c, and do not run it."},
               out);
    print_examples(command, out);
}
