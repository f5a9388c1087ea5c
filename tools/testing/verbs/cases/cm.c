// SPDX-License-Identifier: GPL-2.0
/* Connections of rdma_cm. */
#include "test.h"

static void one_round(void)
{
	CHECK_OK(cm_connect());
	cm_talk_and_part();
}

/* Each round needs both QP1s, and a long run takes their rings round many times. */
TEST(reconnect)
{
	char *before;

	/* librdmacm keeps the contexts that it opens. */
	one_round();
	before = resource_counts();
	for (u32 i = 0; i < (options.long_run ? 3000 : 10); i++)
		one_round();
	WAIT_UNTIL(!strcmp(resource_counts(), before));
}
