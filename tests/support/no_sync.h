/* For a program that commits thousands of times. It cannot lose power, so it need not wait for the disk. */
#pragma once

#include <unistd.h>

int fsync(int fd)
{
    (void)fd;
    return 0;
}
