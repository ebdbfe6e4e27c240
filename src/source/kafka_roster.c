#include "source/kafka_roster.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/process.h"

#define BADGE_WORD "-copy"
#define BADGE_NUMBER "-%016" PRIx64

enum {
    BADGE_BYTES = sizeof BADGE_WORD - 1 + sizeof(tarn_badge) / 8 * 17,
    CLIENT_ID_BYTES = 160,
};

tarn_badge tarn_badge_of_process(uint64_t pipeline, uint64_t copy)
{
    char place[TARN_PLACE_BYTES];
    return (tarn_badge){pipeline, copy, tarn_process_place(place) ? tarn_hash(tarn_bytes_of(place)) : 0,
                        (uint64_t)getpid()};
}

void tarn_badge_wear(const tarn_badge *badge, rd_kafka_conf_t *conf)
{
    char given[CLIENT_ID_BYTES] = "", id[CLIENT_ID_BYTES + BADGE_BYTES];
    rd_kafka_conf_get(conf, "client.id", given, &(size_t){sizeof given - 1});
    snprintf(id, sizeof id, "%s" BADGE_WORD BADGE_NUMBER BADGE_NUMBER BADGE_NUMBER BADGE_NUMBER, given,
             badge->pipeline, badge->copy, badge->place, badge->pid);
    rd_kafka_conf_set(conf, "client.id", id, NULL, 0);
}

static bool read_badge(const char *client_id, tarn_badge *out)
{
    uint64_t *numbers[] = {&out->pipeline, &out->copy, &out->place, &out->pid};
    size_t size = strlen(client_id);
    if (size < BADGE_BYTES || strncmp(client_id + size - BADGE_BYTES, BADGE_WORD, strlen(BADGE_WORD)) != 0)
        return false;
    char *at = (char *)client_id + size - BADGE_BYTES + strlen(BADGE_WORD);
    for (size_t i = 0; i < TARN_COUNT(numbers); i++) {
        if (*at != '-')
            return false;
        *numbers[i] = strtoull(at + 1, &at, 16);
    }
    return true;
}

static bool holds_any_of(const rd_kafka_topic_partition_list_t *held, const tarn_kafka_url *url)
{
    for (int i = 0; held && i < held->cnt; i++)
        if (tarn_kafka_url_takes(url, held->elems[i].topic))
            return true;
    return false;
}

static void note_member(tarn_roster *roster, const rd_kafka_MemberDescription_t *member,
                        const tarn_badge *own, const tarn_kafka_url *url)
{
    const char *client_id = rd_kafka_MemberDescription_client_id(member);
    bool is_holder = holds_any_of(
        rd_kafka_MemberAssignment_partitions(rd_kafka_MemberDescription_assignment(member)), url);
    tarn_badge badge = {0};
    bool is_tarn = read_badge(client_id, &badge);
    bool is_kin = is_tarn && badge.pipeline == own->pipeline;

    if (is_kin && is_holder)
        tarn_buf_add(&roster->holders, tarn_bytes_over(&badge.copy, sizeof badge.copy));
    if (is_kin && badge.copy == own->copy)
        roster->has_self = true;
    else if (is_tarn && own->place && badge.place == own->place && tarn_process_has_ended((int64_t)badge.pid))
        roster->has_dead = true;
    else if (is_kin)
        roster->others++;
    else if (!is_tarn || is_holder) /* Pipelines on other topics may have the same group. */
        snprintf(roster->stranger, sizeof roster->stranger, "\"%.60s\"", client_id);
}

bool tarn_roster_read(tarn_roster *roster, const rd_kafka_ConsumerGroupDescription_t *group,
                      const tarn_badge *own, const tarn_kafka_url *url)
{
    size_t count = rd_kafka_ConsumerGroupDescription_member_count(group);
    tarn_roster_dispose(roster);
    roster->is_settled =
        count == 0 || rd_kafka_ConsumerGroupDescription_state(group) == RD_KAFKA_CONSUMER_GROUP_STATE_STABLE;
    for (size_t i = 0; i < count; i++)
        note_member(roster, rd_kafka_ConsumerGroupDescription_member(group, i), own, url);
    if (roster->holders.size > 0)
        qsort(roster->holders.data, roster->holders.size / sizeof(uint64_t), sizeof(uint64_t),
              tarn_compare_uint64);
    return !roster->holders.failed;
}

void tarn_roster_dispose(tarn_roster *roster)
{
    tarn_buf_dispose(&roster->holders);
    *roster = (tarn_roster){0};
}
