// SPDX-License-Identifier: GPL-2.0
/* Multicasts flow while members, and the address that they use, come and go. */
#include <stdatomic.h>

#include "test.h"

#define MEMBERS	3
#define SENDERS	2
#define ROUNDS	8
#define LEN	200

static const u8 *group;
static struct buffer *message;
static atomic_uint members_left;

static struct drv_qp *datagram_qp(struct drv_dev *dev)
{
	return stress_qp(WITH_CONTROL(ud_create(dev, WEIR_QPT_UD)));
}

static void multicast(void)
{
	struct drv_qp *qp = datagram_qp(dev_a);

	while (atomic_load_explicit(&members_left, memory_order_relaxed)) {
		run_wr(qp, wr_multicast(message, group), WEIR_WC_SUCCESS);
		time_step();
	}
}

static void renew_address(void)
{
	control_lock();
	gid_clear(dev_b, GID_IPV6);
	gid_set(dev_b, GID_IPV6, gid_attr(dev_b, GID_IPV6));
	control_unlock();
}

static void join_and_leave(struct drv_dev *dev)
{
	struct buffer *inbox = buffer_dma(dev, WEIR_GRH_SIZE + LEN);
	struct drv_qp *qp = datagram_qp(dev);

	CHECK_OK(WITH_CONTROL(drv_qp_mcast(qp, WEIR_CMD_ATTACH_GROUP, group)));
	post_recv(qp, inbox);
	renew_address();
	expect_recv(qp, WEIR_WC_SUCCESS);
	CHECK(buffer_holds(message, buffer_bytes(inbox) + WEIR_GRH_SIZE));

	post_recv(qp, inbox);
	if (rnd_chance(500))
		CHECK_OK(WITH_CONTROL(drv_qp_mcast(qp, WEIR_CMD_DETACH_GROUP, group)));
	destroy_with_cqs(qp);
	buffer_write(inbox, NULL);
}

static void take_part(u32 index)
{
	u32 i;

	if (index >= MEMBERS) {
		multicast();
		return;
	}
	for (i = 0; i < ROUNDS; i++)
		join_and_leave(index ? dev_b : dev_a);
	atomic_fetch_sub_explicit(&members_left, 1, memory_order_relaxed);
}

TEST(groups_and_addresses_change_under_multicasts)
{
	threads_begin();
	config.gid_index = GID_IPV6;
	group = make_mgid(1);
	message = buffer_dma(dev_a, LEN);
	members_left = MEMBERS;
	threads_run(take_part, MEMBERS + SENDERS);
}
