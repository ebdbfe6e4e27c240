#include "ingest/share.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/runtime.h"
#include "ingest/division.h"

enum {
    SHOWN_BYTES = 200
};

/* Debezium's SERVER has the DDL, and SERVER.transaction the markers, for each SERVER.DATABASE.TABLE. */
static bool serves_others(const tarn_streams *streams, const char *topic)
{
    const char *dot = strrchr(topic, '.');
    size_t size = dot && strcmp(dot, ".transaction") == 0 ? (size_t)(dot - topic) : strlen(topic);
    for (size_t i = 0; i < streams->count; i++) {
        const char *other = streams->items[i]->name;
        if (strncmp(other, topic, size) == 0 && other[size] == '.' && strcmp(other, topic) != 0)
            return true;
    }
    return false;
}

/* Whether it can be told beforehand that several topics will feed one table. */
static bool topics_meet(const tarn_run *run)
{
    const tarn_ingest_settings *settings = run->settings;
    bool meet = settings->table != NULL;
    for (size_t i = 0; i < settings->rule_count; i++)
        meet |= settings->rules[i].into.text[0] != '\0';
    for (size_t i = 0; !meet && settings->dialect == TARN_DEBEZIUM && i < run->streams.count; i++)
        meet = run->streams.items[i]->partition == 0 &&
               serves_others(&run->streams, run->streams.items[i]->name);
    return meet;
}

static uint64_t topic_of(const tarn_stream *stream)
{
    return tarn_hash(tarn_bytes_of(stream->id));
}

static bool find_topics(const tarn_streams *streams, bool *ours)
{
    uint64_t *topics = tarn_alloc(streams->count, sizeof *topics);
    size_t *owners = tarn_alloc(streams->count, sizeof *owners), count = 0;
    const tarn_member *divided = NULL;
    bool ok = topics && owners;

    for (size_t i = 0; ok && i < streams->count; i++)
        if (streams->items[i]->partition == 0)
            topics[count++] = topic_of(streams->items[i]);
    if (ok)
        qsort(topics, count, sizeof *topics, tarn_compare_uint64);
    for (size_t i = 0; ok && i < streams->count; i++) {
        const tarn_member *member = streams->items[i]->source->member;
        if ((ours[i] = member->standing == TARN_ALONE) || member->rank >= member->copy_count)
            continue;
        ok = member == divided || tarn_divide(topics, count, member->copies, member->copy_count, owners);
        divided = member;
        const uint64_t *topic = bsearch(&(uint64_t){topic_of(streams->items[i])}, topics, count,
                                        sizeof *topics, tarn_compare_uint64);
        ours[i] = topic && owners[topic - topics] == member->rank;
    }
    tarn_free(topics);
    tarn_free(owners);
    return ok;
}

bool tarn_share_find(const tarn_run *run, bool is_tied, bool *ours)
{
    const tarn_streams *streams = &run->streams;
    bool takes_topics = tarn_has_keys(run->settings);
    if (takes_topics && !is_tied && !topics_meet(run))
        return find_topics(streams, ours);
    size_t least = 0; /* Its member decides for all topics, in whatever order the copies name them. */
    for (size_t i = 0; takes_topics && i < streams->count; i++)
        least = topic_of(streams->items[i]) < topic_of(streams->items[least]) ? i : least;
    for (size_t i = 0; i < streams->count; i++) {
        const tarn_member *member = streams->items[takes_topics ? least : i]->source->member;
        ours[i] =
            member->standing == TARN_ALONE || (takes_topics ? member->copy_count > 0 && member->rank == 0
                                                            : member->ops->holds(member, streams->items[i]));
    }
    return true;
}

static void describe_topic(const tarn_streams *streams, const char *id, tarn_buf *out)
{
    const char *name = NULL;
    tarn_buf numbers = {0};
    bool is_whole = true;
    for (size_t i = 0; i < streams->count; i++) {
        const tarn_stream *stream = streams->items[i];
        if (strcmp(stream->id, id) != 0)
            continue;
        is_whole &= !stream->is_idle;
        if (!stream->is_idle)
            tarn_buf_printf(&numbers, "%c%" PRId32, name ? ',' : '[', stream->partition);
        name = stream->is_idle ? name : stream->name;
    }
    if (name)
        tarn_buf_printf(out, "%s%s%s%s", out->size > 0 ? ", " : "", name,
                        is_whole ? "" : tarn_buf_string(&numbers), is_whole ? "" : "]");
    tarn_buf_dispose(&numbers);
}

void tarn_share_describe(const tarn_streams *streams, tarn_buf *out)
{
    for (size_t i = 0; i < streams->count; i++) {
        if (streams->items[i]->partition != 0 || (out->size >= SHOWN_BYTES && streams->items[i]->is_idle))
            continue;
        if (out->size >= SHOWN_BYTES) {
            tarn_buf_printf(out, " and more");
            return;
        }
        describe_topic(streams, streams->items[i]->id, out);
    }
}
