#include "disk.h"

#include "world.h"

static sim_node *root, *newest;

void sim_disk_begin(void)
{
    newest = NULL;
    root = sim_node_new(true);
}

sim_node *sim_node_new(bool is_folder)
{
    sim_node *node = sim_alloc(sizeof *node);
    *node = (sim_node){is_folder, sim_wall_us(), .earlier = newest};
    return newest = node;
}

sim_node *sim_folder_find(const sim_node *folder, tarn_bytes name)
{
    for (const sim_name *at = folder->names; at; at = at->next)
        if (strncmp(at->text, (const char *)name.data, name.size) == 0 && !at->text[name.size])
            return at->node;
    return NULL;
}

sim_node *sim_disk_parent(const char *path, const char **name)
{
    sim_node *folder = root;
    *name = path + strspn(path, "/");
    for (const char *slash; folder && (slash = strchr(*name, '/')); *name = slash + strspn(slash, "/"))
        folder = sim_folder_find(folder, tarn_bytes_over(*name, (size_t)(slash - *name)));
    return folder && folder->is_folder ? folder : NULL;
}

sim_node *sim_disk_find(const char *path)
{
    const char *name;
    sim_node *folder = sim_disk_parent(path, &name);
    return folder && name[0] ? sim_folder_find(folder, tarn_bytes_of(name)) : folder;
}

static void push(sim_name **list, const char *text, sim_node *node)
{
    sim_name *added = sim_alloc(sizeof *added);
    *added = (sim_name){text, node, *list};
    *list = added;
}

/* Gives what it led to. A name that is taken out keeps its `next`, for a listing that is at it. */
static sim_node *point(sim_node *folder, const char *name, sim_node *node)
{
    sim_name **link = &folder->names;
    while (*link && strcmp((*link)->text, name) != 0)
        link = &(*link)->next;
    sim_node *before = *link ? (*link)->node : NULL;
    if (before)
        (*link)->node = node;
    if (before && !node)
        *link = (*link)->next;
    if (!before && node)
        push(&folder->names, name, node);
    return before;
}

void sim_folder_set(sim_node *folder, const char *name, sim_node *node)
{
    const char *own = sim_copy(tarn_bytes_of(name));
    push(&folder->unsynced, own, point(folder, own, node));
    folder->modified_us = sim_wall_us();
}

void sim_file_append(sim_node *file, tarn_bytes data)
{
    if (data.size == 0)
        return;
    if (file->size + data.size > file->capacity) {
        file->capacity = file->size * 2 + data.size;
        uint8_t *grown = sim_alloc(file->capacity);
        file->data = file->size ? memcpy(grown, file->data, file->size) : grown;
    }
    memcpy(file->data + file->size, data.data, data.size);
    file->size += data.size;
    file->modified_us = sim_wall_us();
}

void sim_node_sync(sim_node *node)
{
    node->synced_size = node->size;
    node->unsynced = NULL;
}

void sim_disk_lose_power(void)
{
    for (sim_node *node = newest; node; node = node->earlier) {
        bool loses_all = sim.is_ending || sim_one_in(2);
        for (const sim_name *at = node->unsynced; at && (loses_all || !sim_one_in(3)); at = at->next) {
            sim_trace("the disk undoes a change to", at->text);
            point(node, at->text, at->node);
        }
        node->size = loses_all ? node->synced_size
                               : (size_t)sim_between((int64_t)node->synced_size, (int64_t)node->size);
        sim_node_sync(node);
    }
}
