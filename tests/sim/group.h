/* The consumer group, with cooperative rebalancing. It also takes the place of the copies' members. */
#pragma once

void sim_group_begin(void);
