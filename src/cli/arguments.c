/* Reads a command's words: --flag value, --flag=value, -X value, -Xvalue, and after "--" only operands.
 * getopt_long would take abbreviations, and each new flag could then break somebody's script. */
#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"
#include "cli/log.h"

static const tarn_option_info *find(const tarn_options *options, const char *name, char letter)
{
    const tarn_option_info *info;
    for (size_t i = 0; (info = tarn_options_describe(options, i)); i++)
        if (name ? strcmp(name, info->name) == 0 : letter == info->letter)
            break;
    return info;
}

/* Takes the next word as a value, unless it is a flag: then the value was forgotten. */
static const char *take_value(char ***words)
{
    const char *next = (*words)[1];
    if (!next || strncmp(next, "--", 2) == 0)
        return NULL;
    ++*words;
    return next;
}

static int set(tarn_options *options, const char *name, const char *value)
{
    tarn_error err;
    if (tarn_options_set(options, name, value, &err) != TARN_OK)
        return cli_report(&err);
    cli_log_choose(options);
    return 0;
}

static int parse_long(tarn_options *options, char ***words)
{
    const char *word = **words + 2;
    size_t size = strcspn(word, "=");
    char name[80];
    snprintf(name, sizeof name, "%.*s", (int)size, word);
    if (word[size] == '=')
        return set(options, name, word + size + 1);
    const tarn_option_info *info = find(options, name, 0);
    return set(options, name, info && !info->argument ? "true" : take_value(words));
}

static int parse_short(const cli_command *command, tarn_options *options, char ***words)
{
    const char *word = **words;
    if (find(options, word + 1, 0))
        return cli_fail(EXIT_MISUSE, "unknown flag %s; did you mean -%s?", word, word);
    const tarn_option_info *info = find(options, NULL, word[1]);
    if (!info)
        return cli_fail(EXIT_MISUSE, "unknown flag %.*s; see tarn %s --help", (int)strcspn(word, "="), word,
                        command->name);
    return set(options, info->name, word[2] ? word + 2 : take_value(words));
}

static bool asks_for_help(char **words)
{
    for (; *words && strcmp(*words, "--") != 0; words++)
        if (strcmp(*words, "--help") == 0 || strcmp(*words, "-h") == 0)
            return true;
    return false;
}

static int refuse_argument(const cli_command *command, const char *word)
{
    if (command == &cli_ingest || command == &cli_verify || command == &cli_replay)
        return cli_fail(EXIT_MISUSE,
                        "unexpected argument \"%s\"; a source comes after --from, and YAML after -c", word);
    return cli_fail(EXIT_MISUSE, "unexpected argument \"%s\"; see tarn %s --help", word, command->name);
}

int cli_parse(const cli_command *command, char **words, tarn_options *options, cli_arguments *out)
{
    *out = (cli_arguments){.wants_help = asks_for_help(words)};
    if (out->wants_help)
        return 0;
    int status = 0;
    for (bool flags_ended = false; status == 0 && *words; words++) {
        const char *word = *words;
        /* SQL may start with a comment. */
        bool is_comment =
            command == &cli_sql && strchr(word, '\n') && strcspn(word, " \n") < strcspn(word, "=");
        bool is_flag = !flags_ended && !is_comment && word[0] == '-' && word[1] != '\0';
        if (is_flag && strcmp(word, "--") == 0)
            flags_ended = true;
        else if (is_flag)
            status = word[1] == '-' ? parse_long(options, &words) : parse_short(command, options, &words);
        else if (command->operand && !out->operand)
            out->operand = word;
        else
            status = refuse_argument(command, word);
    }
    if (status == 0 && command->operand && !command->operand_is_optional && !out->operand)
        return cli_fail(EXIT_MISUSE, "%s needs a %s; see tarn %s --help", command->name, command->operand,
                        command->name);
    return status;
}
