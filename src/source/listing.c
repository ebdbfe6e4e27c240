#include "source/listing.h"

#include <errno.h>
#include <fts.h>
#include <glob.h>
#include <stdlib.h>
#include <sys/stat.h>

typedef struct listing {
    struct stat warehouse; /* Zeroed if it is not on this disk. */
    bool asks_for_hidden;
    tarn_strings *paths;
} listing;

/* Spark and Hadoop keep _SUCCESS, _temporary and checksums beside their files. */
static bool is_hidden(const char *path)
{
    const char *name = basename(path);
    return name[0] == '.' || (name[0] == '_' && !strchr(name, '='));
}

static tarn_status add_entry(listing *self, const FTSENT *entry, tarn_error *err)
{
    if (entry->fts_info == FTS_SLNONE)
        return tarn_fail(err, TARN_NOT_FOUND, "%s is a link that leads nowhere", entry->fts_path);
    if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR || entry->fts_info == FTS_NS)
        return tarn_fail(err, TARN_IO, "open %s: %s", entry->fts_path, strerror(entry->fts_errno));
    if (entry->fts_statp->st_ino == self->warehouse.st_ino &&
        entry->fts_statp->st_dev == self->warehouse.st_dev)
        return tarn_fail(
            err, TARN_MISUSE,
            "--from includes the warehouse, %s; give a pattern such as '*.jsonl', or another --warehouse",
            entry->fts_path);
    return tarn_allocated(
        entry->fts_info != FTS_F || tarn_strings_add(self->paths, tarn_bytes_of(entry->fts_path)), err);
}

static tarn_status add_files(listing *self, char *const *roots, tarn_error *err)
{
    FTS *walk = fts_open(roots, FTS_LOGICAL, NULL);
    tarn_status rc = tarn_allocated(walk, err);
    for (FTSENT *entry; rc == TARN_OK && (entry = fts_read(walk));) {
        if (is_hidden(entry->fts_path) && (entry->fts_level > 0 || !self->asks_for_hidden))
            fts_set(walk, entry, FTS_SKIP);
        else
            rc = add_entry(self, entry, err);
    }
    if (rc == TARN_OK && errno != 0)
        rc = tarn_fail(err, TARN_IO, "list %s: %s", roots[0], strerror(errno));
    if (walk)
        fts_close(walk);
    return rc;
}

static int stop_unless_absent(const char *path, int cause)
{
    (void)path;
    return cause != ENOENT && cause != ENOTDIR;
}

static tarn_status add_matches(listing *self, const char *pattern, tarn_error *err)
{
    glob_t found = {0};
    int result = glob(pattern, GLOB_BRACE | GLOB_TILDE | GLOB_NOSORT, stop_unless_absent, &found);
    tarn_status rc = result == 0 ? add_files(self, found.gl_pathv, err)
                     : result == GLOB_ABORTED
                         ? tarn_fail(err, TARN_IO, "a folder in %s cannot be read", pattern)
                         : tarn_allocated(result == GLOB_NOMATCH, err);
    globfree(&found);
    return rc;
}

static int by_name(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

tarn_status tarn_source_list(const char *from, const char *warehouse, tarn_strings *out, tarn_error *err)
{
    struct stat about;
    bool exists = stat(from, &about) == 0;
    if (exists ? !S_ISDIR(about.st_mode) : !strpbrk(from, "*?[{") || strstr(from, "://"))
        return tarn_allocated(tarn_strings_add(out, tarn_bytes_of(from)), err);

    listing self = {.asks_for_hidden = is_hidden(from), .paths = out};
    size_t first = out->count;
    if (stat(warehouse, &about) == 0)
        self.warehouse = about;
    tarn_status rc =
        exists ? add_files(&self, (char *[]){(char *)from, NULL}, err) : add_matches(&self, from, err);
    if (rc != TARN_OK)
        return rc;
    if (out->count == first)
        return tarn_fail(err, TARN_NOT_FOUND, exists ? "the folder %s has no files" : "no file matches %s",
                         from);
    qsort(out->items + first, out->count - first, sizeof *out->items, by_name);
    return TARN_OK;
}
