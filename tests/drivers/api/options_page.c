/* Prints docs/options.md from the option table. `make docs` saves it, and a test holds the two equal. */
#include <stdio.h>
#include <stdlib.h>

#include "tarn/tarn.h"

static const char introduction[] =
    "<!-- Made by `make docs` from src/api/option_table.c and tests/drivers/api/options_page.c. -->\n"
    "# Options\n\n"
    "A flag is written `--flag value` or `--flag=value`. The values of a repeatable flag add up; of any\n"
    "other, the last counts. COLUMNS, GLOBS and FIELDS are lists with commas. Sizes count in powers of "
    "1024,\n"
    "so `512M`, `512MB` and `512MiB` are the same. tarn exits with 0 on success, with 2 for a wrong "
    "command,\n"
    "flag or value, and with 1 for any other failure.\n";

static const char configuration[] =
    "\n## The configuration file\n\n"
    "`tarn ingest -c FILE` reads YAML whose keys are the long flags. A repeatable option takes a list, and\n"
    "`set` and `kafka` also take a map. Under `tables`, a glob on `db.table` gives the options marked *per\n"
    "table* to the tables that it matches.\n\n"
    "```yaml\n"
    "from: kafka://${BROKERS}/shop\n"
    "decode: canal\n"
    "commit-interval: 30s\n"
    "exclude: [shop.tmp_*]\n"
    "kafka:\n"
    "  client.id: lake\n"
    "tables:\n"
    "  shop.orders:\n"
    "    partition-by: month(placed_at)\n"
    "    column:\n"
    "      - amount decimal(12,2)\n"
    "  \"shop.c*\":\n"
    "    mode: cow\n"
    "    set: {write.parquet.compression-codec: snappy}\n"
    "```\n\n"
    "- A flag replaces the value at the file's top level, and a table's section replaces both; of two\n"
    "  sections, the later counts. But `column`, `derive`, `set` and `kafka` add up in that order, and the\n"
    "  last of one name counts.\n"
    "- `${NAME}` in a value is that environment variable, which must be set. Its text is never read as "
    "YAML.\n"
    "  Write `$${` for a plain `${`.\n"
    "- Relative paths start at the working directory. An unknown or repeated key is an error.\n\n"
    "## Conditions\n\n"
    "`--where` compares columns with literals: `amount >= 10.50 AND status NOT IN ('new', 'void')`.\n\n"
    "- A name is bare or in backticks, and `a.b` is a field of a struct. A boolean column may stand alone.\n"
    "- Text, dates, times and UUIDs go in single quotes, with `''` for a quote. A time with no offset is "
    "UTC.\n"
    "  Binary is `'text'` or `X'00ff'`.\n"
    "- A literal must be a value of its column's type: `1.5` is refused for an int, and so is `0.001` for a\n"
    "  decimal(12,2). For a float or a double it is rounded to the nearest.\n"
    "- A comparison with null is neither true nor false, so `a != 1` leaves out the rows where `a` is null.\n"
    "- Parentheses and NOT nest up to 64 deep.\n\n"
    "## Output\n\n"
    "| `--output` | Null | Binary | Notes |\n"
    "| --- | --- | --- | --- |\n"
    "| `table` | `NULL` | text, with `\\xNN` | Control characters are escaped. The headings come again where "
    "a long table widens. |\n"
    "| `jsonl` | `null` | hex | Decimals, dates, times, NaN and infinities are strings. A map is an object. "
    "|\n"
    "| `csv` | empty | hex | RFC 4180, with a header. The empty string is `\"\"`. Text that a spreadsheet "
    "would run as a formula gets a `'` before it. |\n";

static void print_option(const tarn_option_info *info)
{
    fputs("| ", stdout);
    if (info->letter)
        printf("`-%c`, ", info->letter);
    printf("`--%s%s%s` | ", info->name, info->argument ? " " : "", info->argument ? info->argument : "");
    if (info->default_value)
        printf("`%s` ", info->default_value);
    printf("| %s%s%s |\n", info->help, info->repeatable ? " *Repeatable.*" : "",
           info->per_table ? " *Per table.*" : "");
}

static void print_command(const char *name)
{
    tarn_options *options;
    tarn_error err;
    if (tarn_options_new(name, &options, &err) != TARN_OK)
        abort();
    printf("\n## tarn %s\n\n| Flag | Default | Meaning |\n| --- | --- | --- |\n", name);
    const tarn_option_info *info;
    for (size_t i = 0; (info = tarn_options_describe(options, i)); i++)
        print_option(info);
    tarn_options_free(options);
}

int main(void)
{
    fputs(introduction, stdout);
    print_command("ingest");
    fputs("\n[`tarn verify`](verify.md) and [`tarn replay`](dead-letters.md#replay) take all of these but "
          "the dry run.\n",
          stdout);
    print_command("scan");
    print_command("sql");
    print_command("maintain");
    print_command("status");
    print_command("generate");
    fputs(configuration, stdout);
    return EXIT_SUCCESS;
}
