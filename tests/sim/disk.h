/* A file system in memory, which all machines share, and which knows what has not been synced.
 *
 * After a power cut a file has its synced bytes and any start of the rest. A folder has its synced names and
 * any start of the changes since. Each file and folder decides for itself. */
#pragma once

#include "scheduler.h"

typedef struct sim_node sim_node;

typedef struct sim_name {
    const char *text;
    sim_node *node;
    struct sim_name *next;
} sim_name;

struct sim_node {
    bool is_folder;
    int64_t modified_us;
    uint8_t *data;
    size_t size, synced_size, capacity;
    sim_name *names;
    sim_name *unsynced; /* What the names led to before each change, the last change first. */
    const sim_process *locker;
    sim_node *earlier;
};

void sim_disk_begin(void);
void sim_disk_lose_power(void);

/* The folder that the path's last name is in, or NULL. The name is empty for the root. */
sim_node *sim_disk_parent(const char *path, const char **name);
/* NULL if there is none. */
sim_node *sim_disk_find(const char *path);
sim_node *sim_folder_find(const sim_node *folder, tarn_bytes name);

sim_node *sim_node_new(bool is_folder);
/* Makes the name lead to `node`, or with NULL removes it. */
void sim_folder_set(sim_node *folder, const char *name, sim_node *node);
void sim_file_append(sim_node *file, tarn_bytes data);
void sim_node_sync(sim_node *node);
