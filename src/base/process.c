#include "base/process.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>

bool tarn_process_place(char out[TARN_PLACE_BYTES])
{
    char boot[40];
    struct stat space;
    FILE *file = fopen("/proc/sys/kernel/random/boot_id", "re");
    bool is_known = file && fscanf(file, "%39s", boot) == 1 && stat("/proc/self/ns/pid", &space) == 0;
    if (is_known)
        snprintf(out, TARN_PLACE_BYTES, "%s/%" PRIu64, boot, (uint64_t)space.st_ino);
    else
        snprintf(out, TARN_PLACE_BYTES, "-");
    if (file)
        fclose(file);
    return is_known;
}

bool tarn_process_has_ended(int64_t pid)
{
    return pid > 0 && pid <= INT32_MAX && kill((pid_t)pid, 0) != 0 && errno == ESRCH;
}
