#include "source/kafka_partitions.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/runtime.h"

enum {
    REFRESH_PATIENCE_MS = 2000,
    MAX_ABSENCES = 3, /* A broker that has just started may not know every topic yet. */
    NAME_SIZE = 300,  /* Kafka allows a topic 249 bytes. */
};

typedef rd_kafka_topic_partition_list_t partition_list;

static tarn_bytes full_name(const char *topic, int32_t number, char out[NAME_SIZE])
{
    snprintf(out, NAME_SIZE, "%" PRId32 "/%s", number, topic);
    return tarn_bytes_of(out);
}

tarn_kafka_partition *tarn_kafka_partitions_get(const tarn_kafka_partitions *set, const char *topic,
                                                int32_t number)
{
    char name[NAME_SIZE];
    size_t index = 0;
    return tarn_map_get(&set->by_name, full_name(topic, number, name), &index) ? set->all[index] : NULL;
}

tarn_status tarn_kafka_partition_deleted(const tarn_kafka_partition *partition, tarn_error *err)
{
    return tarn_fail(err, TARN_NOT_FOUND,
                     "topic %s was deleted while it was being read; if it is made again, a new --group, with "
                     "new tables, starts again",
                     partition->stream.name);
}

static tarn_status refuse_beyond_end(const tarn_kafka_partition *partition, int64_t offset, tarn_error *err)
{
    return tarn_fail(err, TARN_INVALID,
                     "%s[%" PRId32 "] was read up to offset %" PRId64 ", but now ends at %" PRId64
                     ": the topic was made again or truncated; a new --group, with new tables, starts again",
                     partition->stream.name, partition->stream.partition, offset, partition->known_end);
}

tarn_status tarn_kafka_partitions_check(tarn_kafka_partitions *set, tarn_kafka_partition *partition,
                                        int64_t offset, tarn_error *err)
{
    if (offset <= TARN_MAX(partition->known_end, partition->stream.next_offset))
        return TARN_OK;
    partition_list *list = rd_kafka_topic_partition_list_new(1);
    rd_kafka_topic_partition_list_add(list, partition->stream.name, partition->stream.partition);
    tarn_status rc =
        tarn_kafka_client_find(set->client, RD_KAFKA_OFFSET_END, TARN_KAFKA_PATIENCE_MS, list, err);
    if (rc == TARN_OK)
        partition->known_end = list->elems[0].offset;
    rd_kafka_topic_partition_list_destroy(list);
    return rc == TARN_OK && offset > partition->known_end ? refuse_beyond_end(partition, offset, err) : rc;
}

static const tarn_position *find_position(const tarn_position *list, size_t count, const char *id,
                                          int32_t partition)
{
    for (size_t i = 0; i < count; i++)
        if (list[i].partition == partition && strcmp(list[i].source_id, id) == 0)
            return &list[i];
    return NULL;
}

static tarn_status meet_gap(const tarn_source_options *options, const tarn_stream *stream, int64_t wanted,
                            tarn_error *err)
{
    tarn_error_set(err, TARN_INVALID,
                   "%s[%" PRId32 "]: offsets %" PRId64 " to %" PRId64
                   " were deleted before they were read, probably by retention",
                   stream->name, stream->partition, wanted, stream->next_offset - 1);
    if (!options->skips_gaps)
        return tarn_fail(err, TARN_INVALID,
                         "%s; --on-gap skip, or a new --group, starts again from what is left", err->message);
    tarn_warn(&options->warnings, "%s", err->message);
    return TARN_OK;
}

/* Moves a partition that stands at its first offset to where the pipeline resumes. `floor` may be NULL. */
static tarn_status resume(const tarn_source_options *options, const tarn_position *floor,
                          tarn_kafka_partition *partition, tarn_error *err)
{
    tarn_stream *stream = &partition->stream;
    const tarn_position *mark =
        find_position(options->mark, options->mark_count, stream->id, stream->partition);

    if (floor && floor->offset > partition->known_end)
        return tarn_fail(err, TARN_INVALID,
                         "%s[%" PRId32 "] is to be read from offset %" PRId64 ", but ends at %" PRId64
                         ": the topic was made again, or is in another cluster",
                         stream->name, stream->partition, floor->offset, partition->known_end);
    if (floor && floor->offset > (mark ? mark->offset : TARN_OFFSET_LATEST))
        mark = floor;
    if (!mark)
        return TARN_OK;
    if (mark->offset > partition->known_end)
        return refuse_beyond_end(partition, mark->offset, err);
    if (mark->offset < stream->next_offset)
        return meet_gap(options, stream, mark->offset, err);
    stream->next_offset = partition->resumed_offset = mark->offset;
    partition->last_read = mark->hash;
    return TARN_OK;
}

/* `first` has the partition's first offset. */
static tarn_status add_partition(tarn_kafka_partitions *set, const rd_kafka_topic_partition_t *first,
                                 int64_t end, bool is_new_pipeline, tarn_error *err)
{
    const tarn_source_options *options = set->options;
    const tarn_position *floor =
        is_new_pipeline || options->floors_outrank_mark
            ? find_position(options->floors, options->floor_count, first->topic, first->partition)
            : NULL;
    bool at_end = is_new_pipeline && (floor ? floor->offset == TARN_OFFSET_LATEST : options->start_latest);
    char name[NAME_SIZE];
    char *id = tarn_sprintf("kafka:%s/%s", set->cluster_id, first->topic);
    const char *kept_id = id ? tarn_arena_copy(&set->arena, tarn_bytes_of(id)) : NULL;
    tarn_kafka_partition *partition = tarn_arena_alloc(&set->arena, 1, sizeof *partition);
    tarn_free(id);
    if (!kept_id || !partition || !TARN_RESERVE(set->all, set->all_capacity, set->all_count + 1))
        return tarn_nomem(err);

    *partition = (tarn_kafka_partition){.stream = {.source = set->source,
                                                   .kind = TARN_STREAM_PARTITION,
                                                   .name = strrchr(kept_id, '/') + 1,
                                                   .id = kept_id,
                                                   .partition = first->partition,
                                                   .next_offset = at_end ? end : first->offset,
                                                   .is_idle = options->member != NULL},
                                        .known_end = end,
                                        .stop_offset = options->until_end ? end : INT64_MAX};
    if (tarn_streams_find(options->streams, kept_id, first->partition))
        return tarn_fail(err, TARN_MISUSE,
                         "two of --from take the topic %s; list the topics in one, with commas",
                         first->topic);
    tarn_status rc = resume(options, floor, partition, err);
    if (rc != TARN_OK)
        return rc;
    partition->stream.first_offset = partition->stream.next_offset;
    partition->stream.first_end = end;
    int64_t witness = tarn_witness_offset(partition->last_read);
    partition->fetch_offset = witness >= first->offset ? witness : partition->stream.next_offset;
    if (!tarn_map_put(&set->by_name, full_name(first->topic, first->partition, name), set->all_count))
        return tarn_nomem(err);
    set->all[set->all_count++] = partition;
    return tarn_allocated(tarn_witnesses_add(&partition->witnesses, partition->last_read) &&
                              tarn_streams_add(options->streams, &partition->stream),
                          err);
}

/* Runs on other topics may share the group, and so the mark. */
static bool has_run_before(const tarn_kafka_partitions *set)
{
    for (size_t i = 0; i < set->options->mark_count; i++) {
        const char *slash = strrchr(set->options->mark[i].source_id, '/');
        if (slash && tarn_kafka_url_takes(set->url, slash + 1))
            return true;
    }
    return false;
}

static tarn_status add_partitions(tarn_kafka_partitions *set, partition_list *fresh, bool opening,
                                  tarn_error *err)
{
    bool is_new = opening && !has_run_before(set);
    int64_t timeout_ms = opening ? TARN_KAFKA_PATIENCE_MS : REFRESH_PATIENCE_MS;
    partition_list *ends = rd_kafka_topic_partition_list_copy(fresh);

    tarn_status rc = tarn_kafka_client_find(set->client, RD_KAFKA_OFFSET_BEGINNING, timeout_ms, fresh, err);
    if (rc == TARN_OK)
        rc = tarn_kafka_client_find(set->client, RD_KAFKA_OFFSET_END, timeout_ms, ends, err);
    for (int i = 0; rc == TARN_OK && i < fresh->cnt; i++)
        rc = add_partition(set, &fresh->elems[i], ends->elems[i].offset, is_new, err);
    rd_kafka_topic_partition_list_destroy(ends);
    return rc;
}

static void list_leaders(tarn_kafka_partitions *set)
{
    if (set->one_per_leader)
        rd_kafka_topic_partition_list_destroy(set->one_per_leader);
    partition_list *list = set->one_per_leader = rd_kafka_topic_partition_list_new(1);
    for (size_t i = 0; i < set->count; i++) {
        tarn_kafka_partition *partition = set->items[i];
        bool is_new = partition->leader >= 0;
        for (int j = 0; is_new && j < list->cnt; j++)
            is_new = ((const tarn_kafka_partition *)list->elems[j].opaque)->leader != partition->leader;
        if (!is_new)
            continue;
        rd_kafka_topic_partition_t *entry =
            rd_kafka_topic_partition_list_add(list, partition->stream.name, partition->stream.partition);
        entry->offset = RD_KAFKA_OFFSET_END;
        entry->opaque = partition;
    }
}

static bool should_start(const tarn_kafka_partition *partition)
{
    return !partition->stream.is_idle && !partition->is_read;
}

/* The ends only help, so they may stay as they were. */
static void find_newer_ends(tarn_kafka_partitions *set, const partition_list *starting)
{
    partition_list *ends = rd_kafka_topic_partition_list_copy(starting);
    if (tarn_kafka_client_find(set->client, RD_KAFKA_OFFSET_END, REFRESH_PATIENCE_MS, ends,
                               &(tarn_error){0}) == TARN_OK)
        for (int i = 0; i < ends->cnt; i++)
            tarn_kafka_partitions_get(set, ends->elems[i].topic, ends->elems[i].partition)->known_end =
                ends->elems[i].offset;
    rd_kafka_topic_partition_list_destroy(ends);
}

tarn_status tarn_kafka_partitions_start(tarn_kafka_partitions *set, tarn_error *err)
{
    size_t first = set->count == set->all_count ? set->all_count : 0;
    while (first < set->all_count && !should_start(set->all[first]))
        first++;
    if (first == set->all_count)
        return TARN_OK;
    if (!TARN_RESERVE(set->items, set->capacity, set->all_count))
        return tarn_nomem(err);

    partition_list *starting = rd_kafka_topic_partition_list_new(1);
    for (size_t i = first; i < set->all_count; i++) {
        tarn_kafka_partition *partition = set->all[i];
        if (!should_start(partition))
            continue;
        partition->is_read = true;
        set->items[partition->index = set->count++] = partition;
        rd_kafka_topic_partition_list_add(starting, partition->stream.name, partition->stream.partition)
            ->offset = partition->fetch_offset;
    }
    if (set->options->member && !set->options->until_end)
        find_newer_ends(set, starting);
    list_leaders(set);
    rd_kafka_error_t *error = rd_kafka_incremental_assign(set->client->handle, starting);
    tarn_status rc =
        error ? tarn_fail(err, TARN_INVALID, "assign Kafka partitions: %s", rd_kafka_error_string(error))
              : TARN_OK;
    rd_kafka_error_destroy(error);
    rd_kafka_topic_partition_list_destroy(starting);
    return rc;
}

static void update_known(tarn_kafka_partitions *set, const rd_kafka_metadata_t *cluster)
{
    char leaderless[NAME_SIZE] = "";
    for (size_t i = 0; i < set->all_count; i++)
        set->all[i]->absences++;
    for (int t = 0; t < cluster->topic_cnt; t++) {
        const rd_kafka_metadata_topic_t *topic = &cluster->topics[t];
        for (int p = 0; p < topic->partition_cnt; p++) {
            tarn_kafka_partition *known =
                tarn_kafka_partitions_get(set, topic->topic, topic->partitions[p].id);
            if (!known)
                continue;
            known->stream.partition_count = TARN_MAX(known->stream.partition_count, topic->partition_cnt);
            known->absences = 0;
            known->leader = topic->partitions[p].leader;
            if (known->leader < 0 && !known->stream.is_idle)
                snprintf(leaderless, sizeof leaderless, "%s[%" PRId32 "] has no leader", topic->topic,
                         known->stream.partition);
        }
    }
    list_leaders(set);
    if (leaderless[0])
        tarn_kafka_client_outage(set->client, leaderless);
    else
        tarn_kafka_client_recovered(set->client);
}

/* librdkafka would wait for a deleted topic in silence. */
static tarn_status require_present(const tarn_kafka_partitions *set, tarn_error *err)
{
    for (size_t i = 0; i < set->all_count; i++)
        if (set->all[i]->absences >= MAX_ABSENCES)
            return tarn_kafka_partition_deleted(set->all[i], err);
    return TARN_OK;
}

static tarn_status follow(tarn_kafka_partitions *set, const rd_kafka_metadata_t *cluster, bool opening,
                          tarn_error *err)
{
    partition_list *fresh = rd_kafka_topic_partition_list_new(1);
    bool may_grow = opening || !set->options->until_end;
    for (int t = 0; may_grow && t < cluster->topic_cnt; t++) {
        const rd_kafka_metadata_topic_t *topic = &cluster->topics[t];
        if (!tarn_kafka_url_takes(set->url, topic->topic))
            continue;
        for (int32_t p = 0; p < topic->partition_cnt; p++)
            if (!tarn_kafka_partitions_get(set, topic->topic, p))
                rd_kafka_topic_partition_list_add(fresh, topic->topic, p);
    }
    rd_kafka_topic_partition_list_sort(fresh, NULL, NULL);
    tarn_status rc = fresh->cnt > 0 ? add_partitions(set, fresh, opening, err) : TARN_OK;
    rd_kafka_topic_partition_list_destroy(fresh);
    if (rc != TARN_OK)
        return rc;
    update_known(set, cluster);
    return require_present(set, err);
}

static tarn_status require_match(const tarn_kafka_partitions *set, const tarn_topic_pattern *pattern,
                                 const rd_kafka_metadata_t *cluster, tarn_error *err)
{
    for (int t = 0; t < cluster->topic_cnt; t++) {
        const rd_kafka_metadata_topic_t *topic = &cluster->topics[t];
        if (!tarn_topic_pattern_matches(pattern, topic->topic) ||
            topic->err == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART)
            continue;
        if (topic->partition_cnt == 0)
            return tarn_fail(err, TARN_IO, "topic %s: %s", topic->topic, rd_kafka_err2str(topic->err));
        return TARN_OK;
    }
    if (pattern->syntax == TARN_TOPIC_NAME)
        return tarn_fail(err, TARN_NOT_FOUND, "topic %s does not exist at %s", pattern->text,
                         set->url->brokers);
    return tarn_fail(err, TARN_NOT_FOUND, "no topic at %s matches %s", set->url->brokers, pattern->text);
}

/* Offsets mean nothing in another cluster, so one that takes over the address must not be read on from them.
 */
static tarn_status identify_cluster(tarn_kafka_partitions *set, tarn_error *err)
{
    char *id = rd_kafka_clusterid(set->client->handle, REFRESH_PATIENCE_MS);
    tarn_status rc = TARN_OK;
    if (!id)
        return tarn_fail(err, TARN_UNSUPPORTED, "Kafka at %s gives no cluster id", set->url->brokers);
    if (!set->cluster_id)
        rc = tarn_allocated((set->cluster_id = tarn_arena_copy(&set->arena, tarn_bytes_of(id))) != NULL, err);
    else if (strcmp(id, set->cluster_id) != 0)
        rc = tarn_fail(err, TARN_INVALID, "Kafka at %s was cluster %s, and is now %s", set->url->brokers,
                       set->cluster_id, id);
    rd_kafka_mem_free(set->client->handle, id);
    return rc;
}

static const char *only_topic(const tarn_kafka_url *url)
{
    return url->topic_count == 1 && url->topics[0].syntax == TARN_TOPIC_NAME ? url->topics[0].text : NULL;
}

tarn_status tarn_kafka_partitions_count(const tarn_kafka_partitions *set, size_t *out, tarn_error *err)
{
    const rd_kafka_metadata_t *cluster = NULL;
    tarn_status rc =
        tarn_kafka_client_describe(set->client, only_topic(set->url), TARN_KAFKA_PATIENCE_MS, &cluster, err);
    if (rc != TARN_OK)
        return rc;
    *out = 0;
    for (int t = 0; t < cluster->topic_cnt; t++)
        if (tarn_kafka_url_takes(set->url, cluster->topics[t].topic))
            *out += (size_t)cluster->topics[t].partition_cnt;
    rd_kafka_metadata_destroy(cluster);
    return TARN_OK;
}

static tarn_status discover(tarn_kafka_partitions *set, bool opening, tarn_error *err)
{
    const tarn_kafka_url *url = set->url;
    const rd_kafka_metadata_t *cluster = NULL;

    tarn_status rc = tarn_kafka_client_describe(
        set->client, only_topic(url), opening ? TARN_KAFKA_PATIENCE_MS : REFRESH_PATIENCE_MS, &cluster, err);
    if (rc != TARN_OK)
        return rc;
    rc = identify_cluster(set, err);
    for (size_t i = 0; rc == TARN_OK && opening && i < url->topic_count; i++)
        rc = require_match(set, &url->topics[i], cluster, err);
    if (rc == TARN_OK)
        rc = follow(set, cluster, opening, err);
    rd_kafka_metadata_destroy(cluster);
    return rc;
}

tarn_status tarn_kafka_partitions_open(tarn_kafka_partitions *set, tarn_error *err)
{
    return discover(set, true, err);
}

tarn_status tarn_kafka_partitions_refresh(tarn_kafka_partitions *set, tarn_error *err)
{
    tarn_status rc = discover(set, false, err);
    if (rc != TARN_IO)
        return rc;
    tarn_kafka_client_outage(set->client, set->client->cause[0] ? set->client->cause : err->message);
    return TARN_OK;
}

void tarn_kafka_partitions_dispose(tarn_kafka_partitions *set)
{
    if (set->one_per_leader)
        rd_kafka_topic_partition_list_destroy(set->one_per_leader);
    for (size_t i = 0; i < set->all_count; i++)
        tarn_buf_dispose(&set->all[i]->witnesses.pending);
    tarn_map_dispose(&set->by_name);
    tarn_arena_dispose(&set->arena);
    tarn_free(set->items);
    tarn_free(set->all);
    *set = (tarn_kafka_partitions){0};
}
