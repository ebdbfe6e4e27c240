/* Help: a command's purpose, its flags from the library's option table, then examples. */
#include <string.h>

#include "cli/cli.h"

enum {
    LINE_WIDTH = 100,
    HELP_COLUMN = 30,
};

void cli_print_overview(const cli_command *const *commands, FILE *out)
{
    fputs("tarn streams JSON logs and database changes into Apache Iceberg tables, exactly once.\n\n"
          "Usage: tarn COMMAND [FLAGS]\n\nCommands:\n",
          out);
    for (size_t i = 0; commands[i]; i++)
        fprintf(out, "  %-8s %s\n", commands[i]->name, commands[i]->summary);
    fputs("\nFlags:\n  -h, --help  Show this, or after a command, its flags.\n"
          "  --version   Show the version.\n\nExamples:\n",
          out);
    for (size_t i = 0; commands[i]; i++)
        fprintf(out, "  %s\n", commands[i]->examples[0].line);
}

/* Goes on from `column`, and indents further lines by `indent`. */
static void print_wrapped(const char *text, int column, int indent)
{
    while (*text) {
        int size = (int)strcspn(text, " ");
        if (column > indent && column + 1 + size > LINE_WIDTH)
            column = printf("\n%*s", indent, "") - 1;
        column += printf("%s%.*s", column > indent ? " " : "", size, text);
        text += size + (text[size] == ' ');
    }
    putchar('\n');
}

static void print_flag(const tarn_option_info *info)
{
    char text[512];
    int column =
        info->letter ? printf("  -%c, --%s", info->letter, info->name) : printf("  --%s", info->name);
    if (info->argument)
        column += printf(" %s", info->argument);
    printf("%*s", HELP_COLUMN - column, "");
    if (info->default_value)
        snprintf(text, sizeof text, "%s Default: %s", info->help, info->default_value);
    else
        snprintf(text, sizeof text, "%s%s", info->help, info->repeatable ? " Repeatable." : "");
    print_wrapped(text, HELP_COLUMN, HELP_COLUMN);
}

void cli_print_help(const cli_command *command, const tarn_options *options)
{
    print_wrapped(command->description, 0, 0);
    printf("\nUsage: tarn %s%s%s [FLAGS]\n\nFlags:\n", command->name, command->operand ? " " : "",
           command->operand ? command->operand : "");
    const tarn_option_info *info;
    for (size_t i = 0; (info = tarn_options_describe(options, i)); i++)
        print_flag(info);
    fputs("\nExamples:", stdout);
    for (const cli_example *example = command->examples; example->line; example++)
        printf("\n  # %s\n  %s\n", example->purpose, example->line);
}
