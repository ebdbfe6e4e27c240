/* How the program fails: one line, and exit status 2 for misuse or 1 for anything else. */
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"
#include "cli/log.h"

int cli_fail(int exit_status, const char *format, ...)
{
    char line[sizeof(tarn_error)];
    va_list args;
    va_start(args, format);
    vsnprintf(line, sizeof line, format, args);
    va_end(args);
    for (char *at = line; *at; at++)
        if ((unsigned char)*at < ' ')
            *at = '?';
    cli_log_error(line);
    return exit_status;
}

int cli_report(const tarn_error *err)
{
    return cli_fail(err->status == TARN_MISUSE ? EXIT_MISUSE : EXIT_FAILURE, "%s", err->message);
}

int cli_finish_printing(void)
{
    return cli_output_status(fflush(stdout) == 0 && !ferror(stdout) ? 0 : errno);
}

int cli_output_status(int error)
{
    if (error == 0 || error == EPIPE) /* A reader such as head has all that it wants. */
        return EXIT_SUCCESS;
    return cli_fail(EXIT_FAILURE, "cannot write the output: %s", strerror(error));
}
