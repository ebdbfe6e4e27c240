#include "base/descriptor.h"

#include <errno.h>
#include <unistd.h>

bool tarn_read_at(int fd, uint64_t offset, void *into, size_t size, size_t *got)
{
    for (*got = 0; *got < size;) {
        ssize_t count = pread(fd, (uint8_t *)into + *got, size - *got, (off_t)(offset + *got));
        if (count == 0)
            break;
        if (count < 0 && errno != EINTR)
            return false;
        *got += (size_t)TARN_MAX(count, 0);
    }
    return true;
}

bool tarn_write_all(int fd, tarn_bytes data)
{
    while (data.size > 0) {
        ssize_t count = write(fd, data.data, data.size);
        if (count < 0 && errno != EINTR)
            return false;
        data = tarn_bytes_after(data, (size_t)TARN_MAX(count, 0));
    }
    return true;
}
