/* Rows on standard output. */
#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "cli/cli.h"

bool cli_write_output(void *context, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(STDOUT_FILENO, (const char *)data + done, size - done);
        if (written >= 0) {
            done += (size_t)written;
        } else if (errno == EAGAIN) { /* Whoever shares the pipe has made it non-blocking. */
            poll(&(struct pollfd){.fd = STDOUT_FILENO, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            *(int *)context = errno;
            return false;
        }
    }
    return true;
}
