// SPDX-License-Identifier: GPL-2.0
/* Datagrams between two QPs of one link. */
#include <net/ip.h>
#include <net/ipv6.h>

#include "consumer.h"

#define UD_GRH		sizeof(struct ib_grh)
#define UD_MTU		1024
/* UDP, BTH, DETH and ICRC */
#define UD_OVERHEAD	(8 + 12 + 8 + 4)

static struct wt_pair ud_pair(struct kunit *test)
{
	return wt_pair(test, &(struct wt_opts) { .type = IB_QPT_UD });
}

static void ud_send_to(struct wt_end *end, u64 id, struct ib_sge sge, struct ib_ah *ah,
		       u32 qpn, u32 qkey)
{
	const struct ib_ud_wr wr = {
		.wr = wt_wr(id, IB_WR_SEND, &sge, 0),
		.ah = ah,
		.remote_qpn = qpn,
		.remote_qkey = qkey,
	};

	wt_post(end, &wr.wr);
}

static void ud_send(struct wt_pair p, u64 id, u32 len, u32 qkey)
{
	ud_send_to(p.a, id, wt_sge(p.a, 0, len), wt_ah(p.a, &p.a->attr.ah_attr),
		   p.b->qp->qp_num, qkey);
}

static void ud_deliver(struct wt_pair p, u32 len, u32 qkey)
{
	struct kunit *test = p.a->test;

	wt_fill(p.a->buf, len, len);
	wt_recv(p.b, 2, wt_sge(p.b, 0, UD_GRH + len));
	ud_send(p, 1, len, qkey);
	wt_done(p.a, 1);
	KUNIT_EXPECT_EQ(test, wt_done(p.b, 2)->byte_len, UD_GRH + len);
	KUNIT_EXPECT_EQ(test, p.b->wc.src_qp, p.a->qp->qp_num);
	KUNIT_EXPECT_FALSE(test, memcmp(p.b->buf + UD_GRH, p.a->buf, len));
}

static void ud_sizes(struct kunit *test)
{
	static const u32 sizes[] = { 0, 1, 2, 3, 255, UD_MTU };
	struct wt_pair p = ud_pair(test);
	int i;

	for (i = 0; i < ARRAY_SIZE(sizes); i++) {
		ud_deliver(p, sizes[i], WT_QKEY);
		KUNIT_EXPECT_TRUE(test, wt_untouched(p.b->buf + UD_GRH + sizes[i], 64));
	}
}

static void ud_check_ipv4(struct wt_end *end, const struct rdma_ah_attr *path, u32 len)
{
	const struct iphdr *ip = (void *)end->buf + 20;
	struct kunit *test = end->test;

	KUNIT_EXPECT_EQ(test, end->wc.network_hdr_type, RDMA_NETWORK_IPV4);
	KUNIT_EXPECT_EQ(test, end->buf[20], 0x45);
	KUNIT_EXPECT_FALSE(test, (__force u16)ip_fast_csum(ip, 5));
	KUNIT_EXPECT_EQ(test, ntohs(ip->tot_len), 20 + UD_OVERHEAD + len);
	KUNIT_EXPECT_EQ(test, ip->tos, path->grh.traffic_class);
	KUNIT_EXPECT_EQ(test, ip->ttl, path->grh.hop_limit);
	KUNIT_EXPECT_MEMEQ(test, &ip->saddr, &path->grh.dgid.raw[12], 4);
	KUNIT_EXPECT_MEMEQ(test, &ip->daddr, &path->grh.dgid.raw[12], 4);
}

static void ud_check_ipv6(struct wt_end *end, const struct rdma_ah_attr *path, u32 len)
{
	const struct ib_grh *grh = (void *)end->buf;
	struct kunit *test = end->test;

	KUNIT_EXPECT_EQ(test, end->wc.network_hdr_type, RDMA_NETWORK_IPV6);
	KUNIT_EXPECT_EQ(test, ntohl(grh->version_tclass_flow),
			6 << 28 | path->grh.traffic_class << 20 | path->grh.flow_label);
	KUNIT_EXPECT_EQ(test, ntohs(grh->paylen), UD_OVERHEAD + len);
	KUNIT_EXPECT_EQ(test, grh->hop_limit, path->grh.hop_limit);
	KUNIT_EXPECT_MEMEQ(test, &grh->sgid, &path->grh.dgid, sizeof(grh->sgid));
	KUNIT_EXPECT_MEMEQ(test, &grh->dgid, &path->grh.dgid, sizeof(grh->dgid));
}

static void ud_header_on_every_gid(struct kunit *test)
{
	struct wt_pair p = ud_pair(test);
	struct rdma_ah_attr *path = &p.a->attr.ah_attr;
	const struct ib_port_attr port = wt_port(test, p.a->dev);
	int i, found[2] = {};

	for (i = 0; i < port.gid_tbl_len; i++) {
		bool ipv4;

		if (!wt_gid_path(p.a->dev, i, path))
			continue;
		path->grh.traffic_class = 0x68;
		path->grh.flow_label = 0x54321;
		ipv4 = ipv6_addr_v4mapped((void *)&path->grh.dgid);
		found[ipv4]++;

		/* What is left of this must not pass for an IPv6 header. */
		memset(p.b->buf, 0x60, UD_GRH);
		ud_deliver(p, 100, WT_QKEY);
		KUNIT_EXPECT_EQ(test, p.b->wc.wc_flags, IB_WC_GRH | IB_WC_WITH_NETWORK_HDR_TYPE);
		KUNIT_EXPECT_EQ(test, ib_get_rdma_header_version((void *)p.b->buf), ipv4 ? 4 : 6);
		(ipv4 ? ud_check_ipv4 : ud_check_ipv6)(p.b, path, 100);
	}
	KUNIT_EXPECT_TRUE(test, found[0] && found[1]);
}

static void ud_reply_to_the_sender(struct kunit *test)
{
	struct wt_pair p = ud_pair(test);
	struct rdma_ah_attr back;
	int ipv4;

	for (ipv4 = 0; ipv4 < 2; ipv4++) {
		struct ib_ah *ah;

		wt_gid_path(p.a->dev, wt_gid_index(test, p.a->dev, ipv4), &p.a->attr.ah_attr);
		ud_deliver(p, 8, WT_QKEY);
		KUNIT_ASSERT_EQ(test, ib_init_ah_attr_from_wc(p.b->dev, WT_PORT, &p.b->wc,
							      (void *)p.b->buf, &back), 0);
		ah = wt_ah(p.b, &back);
		rdma_destroy_ah_attr(&back);

		wt_recv(p.a, 3, wt_sge(p.a, 0, SZ_4K));
		ud_send_to(p.b, 4, wt_sge(p.b, 0, 5), ah, p.b->wc.src_qp, WT_QKEY);
		wt_done(p.b, 4);
		KUNIT_EXPECT_EQ(test, wt_done(p.a, 3)->byte_len, UD_GRH + 5);
	}
}

static void ud_immediate_and_inline(struct kunit *test)
{
	struct wt_pair p = ud_pair(test);
	struct ib_sge sge = { .addr = (uintptr_t)"datagram", .length = 9 };
	const struct ib_ud_wr wr = {
		.wr = { .opcode = IB_WR_SEND_WITH_IMM, .send_flags = IB_SEND_INLINE,
			.sg_list = &sge, .num_sge = 1, .ex.imm_data = htonl(0x01020304) },
		.ah = wt_ah(p.a, &p.a->attr.ah_attr),
		.remote_qpn = p.b->qp->qp_num,
		.remote_qkey = WT_QKEY,
	};

	wt_recv(p.b, 2, wt_sge(p.b, 0, SZ_4K));
	wt_post(p.a, &wr.wr);
	KUNIT_EXPECT_TRUE(test, wt_done(p.b, 2)->wc_flags & IB_WC_WITH_IMM);
	KUNIT_EXPECT_EQ(test, ntohl(p.b->wc.ex.imm_data), 0x01020304);
	KUNIT_EXPECT_STREQ(test, (char *)p.b->buf + UD_GRH, "datagram");
}

static void ud_expect_drop(struct wt_pair p, u32 qkey, const char *counter)
{
	struct kunit *test = p.a->test;
	u64 before = wt_counter(test, p.a->dev, counter);

	ud_send(p, 1, 8, qkey);
	wt_done(p.a, 1);
	KUNIT_EXPECT_TRUE(test, wt_idle(p.b));
	KUNIT_EXPECT_EQ(test, wt_counter(test, p.a->dev, counter) - before, 1);
}

static void ud_qkeys(struct kunit *test)
{
	struct wt_pair p = ud_pair(test);

	ud_expect_drop(p, WT_QKEY, "rx_no_receive");
	/* With the top bit set, the QP's own is sent. */
	ud_deliver(p, 8, BIT(31) | 5);

	p.b->attr.qkey = 5;
	KUNIT_ASSERT_EQ(test, ib_modify_qp(p.b->qp, &p.b->attr, IB_QP_QKEY), 0);
	ud_deliver(p, 8, 5);
	wt_recv(p.b, 2, wt_sge(p.b, 0, SZ_4K));
	ud_expect_drop(p, WT_QKEY, "rx_bad_qkey");
}

static void ud_send_error_and_back(struct kunit *test)
{
	struct wt_pair p = ud_pair(test);

	ud_send(p, 1, UD_MTU + 1, WT_QKEY);
	ud_send(p, 2, 8, WT_QKEY);
	wt_expect(p.a, 1, IB_WC_LOC_LEN_ERR);
	wt_expect(p.a, 2, IB_WC_WR_FLUSH_ERR);
	KUNIT_EXPECT_EQ(test, wt_state(p.a), IB_QPS_SQE);
	ud_deliver((struct wt_pair) { p.b, p.a }, 8, WT_QKEY);

	p.a->attr.cur_qp_state = IB_QPS_SQE;
	KUNIT_ASSERT_EQ(test, ib_modify_qp(p.a->qp, &p.a->attr,
					   IB_QP_STATE | IB_QP_CUR_STATE), 0);
	ud_deliver(p, 8, WT_QKEY);
}

static void ud_short_receive_spares_the_qp(struct kunit *test)
{
	struct wt_pair p = ud_pair(test);

	wt_recv(p.b, 2, wt_sge(p.b, 0, UD_GRH + 7));
	ud_send(p, 1, 8, WT_QKEY);
	wt_done(p.a, 1);
	/* That was dropped, and the receive is still posted. */
	ud_send(p, 1, 7, WT_QKEY);
	wt_done(p.a, 1);
	KUNIT_EXPECT_EQ(test, wt_done(p.b, 2)->byte_len, UD_GRH + 7);
	ud_deliver(p, 8, WT_QKEY);
}

static void ud_refusals(struct kunit *test)
{
	static const enum ib_wr_opcode rc_only[] = {
		IB_WR_SEND_WITH_INV, IB_WR_RDMA_WRITE, IB_WR_RDMA_WRITE_WITH_IMM,
		IB_WR_RDMA_READ, IB_WR_LOCAL_INV, IB_WR_REG_MR,
	};
	struct wt_end *end = ud_pair(test).a;
	struct ib_ud_wr wr = { .wr.opcode = IB_WR_SEND };
	struct rdma_ah_attr path = end->attr.ah_attr;
	int i;

	wt_refused(end, &wr.wr, -EINVAL);
	wr.ah = wt_ah(end, &path);
	for (i = 0; i < ARRAY_SIZE(rc_only); i++) {
		wr.wr.opcode = rc_only[i];
		wt_refused(end, &wr.wr, -EINVAL);
	}

	path.grh.dgid.raw[0] = 0xff;
	KUNIT_EXPECT_EQ(test, PTR_ERR(rdma_create_ah(end->pd, &path, 0)), -EINVAL);
}

/* The sender is a member too, and the other leaves after the first datagram. */
static void ud_multicast(struct kunit *test)
{
	struct wt_pair p = ud_pair(test);
	struct rdma_ah_attr path = p.a->attr.ah_attr;
	union ib_gid *group = &path.grh.dgid;
	struct ib_ah *ah;
	int i;

	group->raw[12] = 239;
	ah = wt_ah(p.a, &path);
	KUNIT_ASSERT_EQ(test, ib_attach_mcast(p.a->qp, group, 0), 0);
	KUNIT_EXPECT_EQ(test, ib_attach_mcast(p.b->qp, group, 0), 0);
	for (i = 0; i < 2; i++) {
		wt_recv(p.a, 2, wt_sge(p.a, 0, 64));
		wt_recv(p.b, 2, wt_sge(p.b, 0, 64));
		ud_send_to(p.a, 1, wt_sge(p.a, 64, 8), ah, IB_MULTICAST_QPN, WT_QKEY);
		wt_expect_only(p.a, 1, 2, IB_WC_SUCCESS);
		wt_expect_only(p.b, 2, !i, IB_WC_SUCCESS);
		KUNIT_EXPECT_EQ(test, ib_detach_mcast(p.b->qp, group, 0), i ? -EINVAL : 0);
	}
	KUNIT_EXPECT_EQ(test, ib_detach_mcast(p.a->qp, group, 0), 0);
}

static struct kunit_case ud_cases[] = {
	KUNIT_CASE(ud_sizes),
	KUNIT_CASE(ud_multicast),
	KUNIT_CASE(ud_header_on_every_gid),
	KUNIT_CASE(ud_reply_to_the_sender),
	KUNIT_CASE(ud_immediate_and_inline),
	KUNIT_CASE(ud_qkeys),
	KUNIT_CASE(ud_send_error_and_back),
	KUNIT_CASE(ud_short_receive_spares_the_qp),
	KUNIT_CASE(ud_refusals),
	{}
};

kunit_test_suite(WT_LINK_SUITE("weir_ud", ud_cases));
