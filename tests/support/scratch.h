/* A cmocka fixture: local storage and an empty folder, which is removed afterwards. */
#pragma once

#include <ftw.h>
#include <stdio.h>

#include "base/runtime.h"
#include "storage/local.h"
#include "support/test.h"

typedef struct scratch {
    tarn_storage *storage;
    char *folder;
} scratch;

static inline int scratch_setup(void **state)
{
    const char *temporary = getenv("TMPDIR");
    scratch *place = tarn_alloc(1, sizeof *place);
    require(place);
    place->folder = tarn_sprintf("%s/tarn-test-XXXXXX", temporary ? temporary : "/tmp");
    require(place->folder && mkdtemp(place->folder));
    assert_ok(tarn_local_storage_new(&place->storage, &err));
    *state = place;
    return 0;
}

static inline int scratch_remove(const char *path, const struct stat *info, int kind, struct FTW *walk)
{
    (void)info;
    (void)kind;
    (void)walk;
    return remove(path);
}

static inline int scratch_teardown(void **state)
{
    scratch *place = *state;
    int failed = nftw(place->folder, scratch_remove, 16, FTW_DEPTH | FTW_PHYS);
    tarn_storage_free(place->storage);
    tarn_free(place->folder);
    tarn_free(place);
    return failed;
}
