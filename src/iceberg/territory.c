#include "iceberg/territory.h"

#include "base/runtime.h"
#include "iceberg/properties.h"
#include "storage/uri.h"

static tarn_status look_for_hudi(void *context, const tarn_storage_entry *entry, tarn_error *err)
{
    tarn_territory *self = context;
    (void)err;
    if (strcmp(entry->name, ".hoodie") == 0)
        self->closed = "the folder holds a Hudi table too, whose files these may be";
    return TARN_OK;
}

tarn_status tarn_territory_init(tarn_territory *out, tarn_storage *storage,
                                const tarn_iceberg_metadata *metadata, tarn_error *err)
{
    *out = (tarn_territory){storage, metadata,
                            !tarn_storage_is_same(storage, metadata->location, metadata->folder), NULL};
    if (tarn_iceberg_shares_files(metadata->entry.metadata))
        out->closed = "gc.enabled is false";
    return tarn_storage_list(storage, metadata->folder, look_for_hudi, out, err);
}

static bool steps_up(const char *path)
{
    return strncmp(path, "../", 3) == 0 || strstr(path, "/../");
}

tarn_status tarn_path_within(tarn_storage *storage, const char *uri, const char *folder, const char **out,
                             tarn_error *err)
{
    tarn_bytes prefix = tarn_location_trim(folder);
    size_t size = prefix.size;
    if (!tarn_bytes_starts(tarn_bytes_of(uri), prefix) || uri[size] != '/' || steps_up(uri + size)) {
        char *ancestor = tarn_strdup(uri), *slash = NULL;
        if (!ancestor)
            return tarn_nomem(err);
        while (!tarn_storage_is_same(storage, ancestor, folder) &&
               (slash = strrchr(ancestor, '/')) != ancestor && slash)
            *slash = '\0';
        size = tarn_storage_is_same(storage, ancestor, folder) ? strlen(ancestor) : 0;
        tarn_free(ancestor);
    }
    *out = size > 0 && !steps_up(uri + size) ? uri + size + strspn(uri + size, "/") : NULL;
    return TARN_OK;
}

/* Whether a folder that `within`, the end of `uri`, passes through is a link. */
static tarn_status passes_link(tarn_storage *storage, const char *uri, const char *within, bool *out,
                               tarn_error *err)
{
    tarn_status rc = TARN_OK;
    *out = false;
    for (const char *slash = within; rc == TARN_OK && !*out && (slash = strchr(slash, '/')); slash++) {
        char *folder = tarn_copy_text(tarn_bytes_over(uri, (size_t)(slash - uri))), *target = NULL;
        rc = folder ? tarn_storage_follow(storage, folder, &target, err) : tarn_nomem(err);
        *out = target != NULL;
        tarn_free(target);
        tarn_free(folder);
    }
    return rc;
}

/* Sets why the file of an expired snapshot must stay, or NULL. */
static tarn_status judge(const tarn_territory *territory, const char *uri, const char **spared,
                         tarn_error *err)
{
    static const char *const keys[] = {"write.data.path", "write.metadata.path"};
    const json_t *properties = tarn_iceberg_member(territory->metadata, "properties");
    const char *within = NULL;
    bool is_shared = false;
    tarn_status rc = tarn_path_within(territory->storage, uri, territory->metadata->folder, &within, err);
    if (rc == TARN_OK && within && territory->is_moved)
        rc = passes_link(territory->storage, uri, within, &is_shared, err);
    for (size_t i = 0; rc == TARN_OK && !within && !territory->is_moved && i < TARN_COUNT(keys); i++) {
        const char *folder = tarn_json_member_text(properties, keys[i]);
        rc = folder ? tarn_path_within(territory->storage, uri, folder, &within, err) : TARN_OK;
    }
    *spared = territory->closed     ? territory->closed
              : !within || !*within ? "it lies outside the table's folders"
              : is_shared           ? "the table was copied or moved, and a link leads to it"
                                    : NULL;
    return rc;
}

static void discard_checksum(tarn_storage *storage, const char *uri)
{
    const char *slash = strrchr(uri, '/');
    char *checksum = slash ? tarn_sprintf("%.*s/.%s.crc", (int)(slash - uri), uri, slash + 1) : NULL;
    if (checksum)
        tarn_storage_discard(storage, checksum);
    tarn_free(checksum);
}

tarn_status tarn_territory_remove(const tarn_territory *territory, tarn_removals *removals, tarn_litter file,
                                  tarn_error *err)
{
    if (!file.spared && judge(territory, file.name, &file.spared, err) != TARN_OK)
        return tarn_error_status(err);
    if (file.spared) {
        tarn_cleaning_note(removals->cleaning, file);
        return TARN_OK;
    }
    if (!removals->cleaning->is_dry_run && !tarn_uri_is_remote(file.name))
        discard_checksum(territory->storage, file.name);
    return tarn_removals_add(removals, file, err);
}
