/* The three Spark jobs. Their words are bound as scopt binds them: -t v, -t=v and -t:v, the same with --name,
 * and a letter that several flags share fills the first that is still unused. */
#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"

typedef struct job_arguments {
    bool wants_help, wants_config;
} job_arguments;

static bool spells(const char *word, size_t size, const tarn_option_info *info)
{
    if (strncmp(word, "--", 2) == 0)
        return size - 2 == strlen(info->name) && strncmp(word + 2, info->name, size - 2) == 0;
    return size == 2 && word[0] == '-' && word[1] == info->letter;
}

static int bind(tarn_job *job, char ***words)
{
    const char *word = **words;
    size_t size = strcspn(word, "=:");
    const tarn_option_info *info;
    bool is_known = false;
    tarn_error err;

    for (size_t i = 0; (info = tarn_job_describe(job, i)); i++) {
        if (!spells(word, size, info))
            continue;
        is_known = true;
        if (tarn_job_get(job, info->name))
            continue;
        if (!word[size] && !(*words)[1])
            return cli_fail(EXIT_JOB_USAGE, "%s needs a value", word);
        const char *value = word[size] ? word + size + 1 : *++*words;
        return tarn_job_set(job, info->name, value, &err) == TARN_OK ? 0 : cli_report(&err);
    }
    if (is_known)
        return cli_fail(EXIT_JOB_USAGE, "%.*s is given too often", (int)size, word);
    return cli_fail(EXIT_JOB_USAGE, "%s %.*s", word[0] == '-' ? "unknown flag" : "unexpected argument",
                    (int)size, word);
}

static int parse(tarn_job *job, char **words, job_arguments *out)
{
    const tarn_option_info *info;
    int status = 0;
    for (; status == 0 && !out->wants_help && *words; words++) {
        if (strcmp(*words, "--help") == 0 || strcmp(*words, "-h") == 0)
            out->wants_help = true;
        else if (strcmp(*words, "--print-config") == 0)
            out->wants_config = true;
        else
            status = bind(job, &words);
    }
    for (size_t i = 0; status == 0 && !out->wants_help && (info = tarn_job_describe(job, i)); i++)
        if (info->required && !tarn_job_get(job, info->name))
            status = cli_fail(EXIT_JOB_USAGE, "-%c (%s) is missing", info->letter, info->name);
    return status;
}

static bool print(void *context, const void *data, size_t size)
{
    return fwrite(data, 1, size, context) == size;
}

static int print_config(const tarn_options *options)
{
    tarn_error err;
    return tarn_options_print(options, print, stdout, &err) == TARN_OK ? cli_finish_printing()
                                                                       : cli_report(&err);
}

static int carry_out(const tarn_job *job, bool wants_config)
{
    tarn_options *options;
    tarn_error err;
    if (tarn_job_translate(job, &options, &err) != TARN_OK)
        return cli_report(&err);
    int status = wants_config ? print_config(options) : cli_ingest.run(options, NULL);
    tarn_options_free(options);
    return status;
}

int cli_run_job(const cli_command *command, char **words)
{
    job_arguments arguments = {0};
    tarn_job *job;
    tarn_error err;

    if (tarn_job_new(command->name, &job, &err) != TARN_OK)
        return cli_report(&err);
    int status = parse(job, words, &arguments);
    if (status == EXIT_JOB_USAGE) {
        fputc('\n', stderr);
        cli_print_job_help(command, job, stderr);
    } else if (status == 0 && arguments.wants_help) {
        cli_print_job_help(command, job, stdout);
        status = cli_finish_printing();
    } else if (status == 0) {
        status = carry_out(job, arguments.wants_config);
    }
    tarn_job_free(job);
    return status;
}

#define TAKES_OVER                                                                                           \
    ", as the Spark job of this name does, and goes on from that job's checkpoint. A letter that several "   \
    "flags share fills them in the order below."
#define COMMON_FLAGS " -e prod -b localhost:9092 -t events -p lake -c /lake/checkpoint -w upsert \\\n    "
#define TABLE_INFO                                                                                           \
    "{\"database\":\"shop\",\"table\":\"orders\",\"recordKey\":\"id\",\n      "                              \
    "\"precombineKey\":\"modified\","                                                                        \
    "\"partitionTimeColumn\":\"created\",\"hudiPartitionField\":\"month\"}"
#define CDC_FLAGS COMMON_FLAGS "-g /lake/ -m '{\"tableInfo\":[" TABLE_INFO "]}'"

static const cli_example log_examples[] = {
    {"Keep the newest event of each id, in partitions of ten minutes.",
     "tarn Log2Hudi" COMMON_FLAGS
     "-g /lake/events -u events -z id,ts -q logday,hm -j '{\"id\":\"a\",\"ts\":1}'"},
    {0},
};
static const cli_example canal_examples[] = {
    {"Upsert one table, partitioned by month.", "tarn Canal2Hudi" CDC_FLAGS}, {0}};
static const cli_example debezium_examples[] = {
    {"Upsert one table, partitioned by month.", "tarn Debezium2Hudi" CDC_FLAGS}, {0}};

const cli_command cli_log_job = {
    .name = "Log2Hudi",
    .summary = "Replace the Spark job: JSON logs to a Hudi table.",
    .description = "Streams JSON logs from Kafka into a Hudi table" TAKES_OVER,
    .examples = log_examples,
};

const cli_command cli_canal_job = {
    .name = "Canal2Hudi",
    .summary = "Replace the Spark job: Canal's changes to Hudi tables.",
    .description = "Streams Canal's changes from Kafka into Hudi tables" TAKES_OVER,
    .examples = canal_examples,
};

const cli_command cli_debezium_job = {
    .name = "Debezium2Hudi",
    .summary = "Replace the Spark job: Debezium's changes to Hudi tables.",
    .description = "Streams Debezium's changes from Kafka into Hudi tables" TAKES_OVER,
    .examples = debezium_examples,
};
