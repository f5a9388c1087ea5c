// SPDX-License-Identifier: GPL-2.0
/* Multicast groups. */
#include "test.h"

static u32 attach(struct drv_qp *qp, u16 id)
{
	return drv_qp_mcast(qp, WEIR_CMD_ATTACH_GROUP, make_mgid(id));
}

static u32 detach(struct drv_qp *qp, u16 id)
{
	return drv_qp_mcast(qp, WEIR_CMD_DETACH_GROUP, make_mgid(id));
}

static struct drv_qp *member(struct drv_dev *dev, u16 id)
{
	struct drv_qp *qp = ud_create(dev, WEIR_QPT_UD);

	CHECK_EQ(attach(qp, id), WEIR_CMD_OK);
	return qp;
}

static void multicast(struct drv_qp *qp, const struct buffer *buf, u16 id, u32 dest_qp)
{
	struct drv_wr wr = wr_multicast(buf, make_mgid(id));

	wr.desc.ud.dest_qp = cpu_to_le32(dest_qp);
	run_wr(qp, wr, WEIR_WC_SUCCESS);
	settle();
}

/* Send to group @id from the first QP. Returns a bit for each QP that got it. */
static u32 reached(struct drv_qp **qps, u32 count, u16 id)
{
	struct buffer *src = buffer_dma(dev_a, rnd_range(1, 1000));
	struct buffer **dst = sim_zalloc(count * sizeof(*dst));
	u32 bits = 0, i;

	for (i = 0; i < count; i++) {
		dst[i] = buffer_dma(qps[i]->dev, WEIR_GRH_SIZE + src->len);
		post_recv(qps[i], dst[i]);
		post_recv(qps[i], dst[i]);
	}
	multicast(qps[0], src, id, WEIR_MULTICAST_QP);

	for (i = 0; i < count; i++) {
		struct weir_cqe cqe;

		if (drv_cq_poll(qps[i]->recv_cq, &cqe)) {
			CHECK_EQ(le32_to_cpu(cqe.src_qp), qps[0]->number);
			CHECK(buffer_holds(src, buffer_bytes(dst[i]) + WEIR_GRH_SIZE));
			bits |= BIT(i);
		}
		expect_no_completion(qps[i]);
		/* That takes the other receives back, and leaves its groups alone. */
		qp_move(qps[i], WEIR_QPS_RESET);
		qp_bring_up(qps[i], WEIR_QPS_RTS, 0, 0);
	}
	return bits;
}

TEST(a_multicast_reaches_each_member_once)
{
	struct drv_qp *qps[] = {
		member(dev_a, 1), member(dev_a, 1), member(dev_b, 1), member(dev_b, 1),
		member(dev_b, 2),
	};

	CHECK_EQ(attach(qps[3], 2), WEIR_CMD_OK);
	CHECK_EQ(reached(qps, ARRAY_SIZE(qps), 1), 0x0f);
	CHECK_EQ(reached(qps, ARRAY_SIZE(qps), 2), 0x18);

	CHECK_EQ(detach(qps[0], 1), WEIR_CMD_OK);
	CHECK_EQ(detach(qps[3], 1), WEIR_CMD_OK);
	CHECK_EQ(reached(qps, ARRAY_SIZE(qps), 1), 0x06);
	qp_destroy(qps[4]);
	CHECK_EQ(reached(qps, 4, 2), 0x08);

	CHECK_EQ(drv_counter(dev_b, WEIR_CNT_RX_UNKNOWN_GROUP), 0);
	CHECK_EQ(reached(qps, 4, 3), 0);
	CHECK_EQ(drv_counter(dev_b, WEIR_CNT_RX_UNKNOWN_GROUP), 1);
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_RX_UNKNOWN_GROUP), 0);
}

TEST(a_member_that_is_not_ready_costs_the_others_nothing)
{
	struct drv_qp *good = member(dev_b, 1), *failed = member(dev_b, 1);
	struct drv_qp *sender = ud_create(dev_a, WEIR_QPT_UD);

	member(dev_b, 1);
	qp_move(failed, WEIR_QPS_ERR);
	post_recv(good, buffer_dma(dev_b, WEIR_GRH_SIZE));

	/* A group's address goes only with the multicast QP number. */
	multicast(sender, NULL, 1, good->number);
	expect_no_completion(good);
	CHECK_EQ(drv_counter(dev_b, WEIR_CNT_RX_UNKNOWN_GROUP), 1);

	multicast(sender, NULL, 1, WEIR_MULTICAST_QP);
	expect_recv(good, WEIR_WC_SUCCESS);
	CHECK_EQ(drv_counter(dev_b, WEIR_CNT_RX_NO_RECEIVE), 1);
	CHECK_EQ(drv_counter(dev_b, WEIR_CNT_RX_BAD_QP_STATE), 1);
}

TEST(attachments_are_counted)
{
	struct drv_qp *qps[] = { member(dev_a, 2), member(dev_b, 1) };
	u32 i;

	CHECK_EQ(attach(qps[1], 1), WEIR_CMD_OK);
	for (i = 0; i < 2; i++) {
		CHECK_EQ(reached(qps, 2, 1), BIT(1));
		CHECK_EQ(detach(qps[1], 1), WEIR_CMD_OK);
	}
	CHECK_EQ(reached(qps, 2, 1), 0);
}

TEST(group_refusals)
{
	struct drv_qp *qp = member(dev_a, 1);

	CHECK_EQ(attach(qp_create(dev_a, WEIR_QPT_RC), 1), WEIR_CMD_BAD_PARAM);
	CHECK_EQ(attach(qp_create(dev_a, WEIR_QPT_GSI), 1), WEIR_CMD_BAD_PARAM);
	CHECK_EQ(drv_qp_mcast(qp, WEIR_CMD_ATTACH_GROUP, make_av(HOST_B).dgid), WEIR_CMD_BAD_PARAM);

	CHECK_EQ(detach(qp, 2), WEIR_CMD_BAD_PARAM);
	CHECK_EQ(detach(member(dev_a, 2), 1), WEIR_CMD_BAD_PARAM);
}

/* So many groups share buckets, and must still be told apart. */
SEEDED_TEST(as_many_members_as_advertised, 2)
{
	struct drv_qp *qps[] = { member(dev_a, 1), member(dev_a, 2) };
	struct weir_device_attr dev = drv_query(dev_a, WEIR_CMD_QUERY_DEVICE, 0)->device;
	u32 i;

	for (i = 0; i < le32_to_cpu(dev.max_group_qps); i++)
		member(dev_a, 0);
	CHECK_EQ(attach(qps[0], 0), WEIR_CMD_NO_RESOURCES);

	for (i += 2; i < le32_to_cpu(dev.max_attachments); i++)
		CHECK_EQ(attach(qps[1], i), WEIR_CMD_OK);
	CHECK_EQ(attach(qps[0], 2), WEIR_CMD_NO_RESOURCES);
	CHECK_EQ(reached(qps, 2, 1), 1);
	CHECK_EQ(detach(qps[1], 1), WEIR_CMD_BAD_PARAM);
	qp_destroy(qps[1]);
	CHECK_EQ(attach(qps[0], 2), WEIR_CMD_OK);
}
