/* SIGTERM and Ctrl-C, as a request to end the run cleanly. */
#include <signal.h>
#include <stdatomic.h>

#include "cli/cli.h"

/* Atomic, since the handler may run on any thread. */
static atomic_bool stopping;

static void ask_to_stop(int number)
{
    (void)number;
    stopping = true;
}

/* There is no SA_RESTART, so that a signal also ends a wait for input. */
static void handle(int number, int flags)
{
    struct sigaction action = {.sa_handler = ask_to_stop, .sa_flags = flags};
    sigemptyset(&action.sa_mask);
    sigaction(number, &action, NULL);
}

void cli_handle_interrupt(void)
{
    stopping = false;
    handle(SIGINT, (int)SA_RESETHAND); /* A second Ctrl-C ends the process at once, which tables survive. */
}

void cli_handle_signals(void)
{
    cli_handle_interrupt();
    handle(SIGTERM, 0);
}

bool cli_is_stopping(void)
{
    return stopping;
}
