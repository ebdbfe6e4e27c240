#include "cli/prompt.h"

#include <histedit.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "cli/cli.h"

enum {
    HISTORY_ENTRIES = 1000
};

typedef struct console {
    EditLine *editor;
    History *history;
    char *history_path; /* NULL if there is no home folder. */
    char *typed;        /* The lines of the unfinished statement, or NULL. */
    char prompt[300];
} console;

static char *prompt_of(EditLine *editor)
{
    console *self;
    el_get(editor, EL_CLIENTDATA, &self);
    return self->prompt;
}

static bool console_init(console *self)
{
    HistEvent event;
    const char *home = getenv("HOME");
    /* Statements are UTF-8, and in the plain C locale the editor would drop all but ASCII. */
    setlocale(LC_CTYPE, "C.UTF-8");
    *self = (console){.editor = el_init("tarn", stdin, stdout, stderr), .history = history_init()};
    if (!self->editor || !self->history)
        return false;
    history(self->history, &event, H_SETSIZE, HISTORY_ENTRIES);
    history(self->history, &event, H_SETUNIQUE, 1);
    if (home && asprintf(&self->history_path, "%s/.tarn_history", home) > 0)
        history(self->history, &event, H_LOAD, self->history_path);
    else
        self->history_path = NULL;
    el_set(self->editor, EL_CLIENTDATA, self);
    el_set(self->editor, EL_PROMPT, prompt_of);
    el_set(self->editor, EL_EDITOR, "emacs");
    el_set(self->editor, EL_SIGNAL, 1);
    el_set(self->editor, EL_HIST, history, self->history);
    el_set(self->editor, EL_BIND, "^R", "em-inc-search-prev", NULL);
    el_set(self->editor, EL_BIND, "^I", "ed-insert", NULL);
    return true;
}

static void forget_typed(console *self)
{
    free(self->typed);
    self->typed = NULL;
}

static bool asks_to_leave(const char *line)
{
    static const char *const words[] = {"exit", "quit", "\\q"};
    line += strspn(line, " \t");
    size_t size = strcspn(line, " \t;\r\n");
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        if (size == strlen(words[i]) && strncasecmp(line, words[i], size) == 0)
            return true;
    return false;
}

static void run_typed(console *self, tarn_sql *sql)
{
    HistEvent event;
    tarn_error err;
    size_t size = strlen(self->typed);
    while (size > 0 && strchr(" \t\r\n", self->typed[size - 1]))
        self->typed[--size] = '\0';
    if (size > 0) {
        history(self->history, &event, H_ENTER, self->typed);
        if (self->history_path)
            history(self->history, &event, H_SAVE, self->history_path);
    }
    if (tarn_sql_run(sql, self->typed, size, &err) != TARN_OK)
        cli_report(&err);
    forget_typed(self);
}

/* False once the user is done. */
static bool take_line(console *self, tarn_sql *sql)
{
    int count;
    char *longer;
    snprintf(self->prompt, sizeof self->prompt, "%s> ", self->typed ? "..." : tarn_sql_database(sql));
    cli_handle_interrupt();
    const char *line = el_gets(self->editor, &count);
    if (!line && cli_is_stopping()) {
        putchar('\n');
        forget_typed(self);
        return true;
    }
    if (!line && self->typed)
        cli_fail(0, "the last statement had no semicolon, and was not run");
    if (!line || (!self->typed && asks_to_leave(line)) ||
        asprintf(&longer, "%s%s", self->typed ? self->typed : "", line) < 0)
        return false;
    free(self->typed);
    self->typed = longer;
    if (tarn_sql_is_complete(longer, strlen(longer)))
        run_typed(self, sql);
    return true;
}

int cli_prompt(tarn_sql *sql)
{
    console self;
    bool is_ready = console_init(&self);
    if (is_ready)
        fputs("End each statement with a semicolon. Ctrl-C cancels it, and Ctrl-D leaves.\n", stderr);
    while (is_ready && take_line(&self, sql))
        continue;
    forget_typed(&self);
    free(self.history_path);
    if (self.history)
        history_end(self.history);
    if (self.editor)
        el_end(self.editor);
    return is_ready ? EXIT_SUCCESS : cli_fail(EXIT_FAILURE, "out of memory");
}
