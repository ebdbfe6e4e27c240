/* What a Kafka source needs of the member that tarn_member_open gave. */
#pragma once

#include "source/kafka_mirror.h"
#include "source/member.h"

/* Only a member may commit offsets to a group that has members. The member sends them, and closes it. */
tarn_kafka_mirror *tarn_kafka_member_mirror(tarn_member *member);
