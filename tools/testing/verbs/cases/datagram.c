// SPDX-License-Identifier: GPL-2.0
/* UD, GIDs and multicast. */
#include "test.h"

static const struct family {
	const char *name;
	const char *group;
	bool ipv6;
} families[] = {
	{ "ipv4", "::ffff:239.77.0.1" },
	{ "ipv6", "ff0e::77:1", true },
};

/* Returns the family's multicast group. */
static union ibv_gid use_family(const struct family *family)
{
	if (family->ipv6)
		use_ipv6();
	return parse_gid(family->group);
}

/* Stale bytes of 0x60 before an IPv4 header would pass for an IPv6 header. */
TABLE_TEST(reply_to_sender, families, BOTH_WAYS)
{
	struct end *e, *peer;
	struct ibv_wc wc;

	use_family(row);
	e = new_pair(.type = IBV_QPT_UD);
	peer = e->peer;
	memset(peer->buf, 0x60, PAGE);
	wc = exchange(e, MTU);
	CHECK_EQ(wc.wc_flags, IBV_WC_GRH);
	CHECK_EQ(wc.src_qp, e->qp->qp_num);
	CHECK_EQ(wc.sl, row->ipv6 ? 1 : 2);

	peer->ah = CHECK(ibv_create_ah_from_wc(far.pd, &wc, (struct ibv_grh *)peer->buf, PORT));
	exchange(peer, 1);
}

TEST(mishaps)
{
	struct end *e = new_pair(.type = IBV_QPT_UD);
	struct ibv_send_wr *wr = work(e, IBV_WR_SEND, 0, 8);
	u64 dropped = counter(&far, "rx_bad_qkey");

	receive(e->peer, 0, GRH + 7);
	wr->wr.ud.remote_qkey++;
	run(e, wr, IBV_WC_SUCCESS);
	WAIT_UNTIL(counter(&far, "rx_bad_qkey") == dropped + 1);
	run(e, work(e, IBV_WR_SEND, 0, 8), IBV_WC_SUCCESS);
	/* One that is too long is dropped, and leaves the receive for the next. */
	run(e, work(e, IBV_WR_SEND, 0, 7), IBV_WC_SUCCESS);
	CHECK_EQ(expect(e->peer->rcq, 0, IBV_WC_SUCCESS).byte_len, GRH + 7);

	run(e, work(e, IBV_WR_SEND, 0, MTU + 1), IBV_WC_LOC_LEN_ERR);
	CHECK_EQ(query(e).qp_state, IBV_QPS_SQE);
	exchange(e->peer, 8);
	move(e, IBV_QPS_RTS);
	exchange(e, 8);

	wr->wr.ud.ah = NULL;
	CHECK_FAILS(try_post(e, wr), EINVAL);
}

static u32 gid_scope(const union ibv_gid *gid)
{
	return is_ipv4(gid) + 2 * is_link_local(gid);
}

/* From every GID to every GID of the same scope. */
TEST(every_gid)
{
	struct ibv_gid_entry ours[16], theirs[16];
	ssize_t nr_ours = ibv_query_gid_table(near.ctx, ours, ARRAY_SIZE(ours), 0);
	ssize_t nr_theirs = ibv_query_gid_table(far.ctx, theirs, ARRAY_SIZE(theirs), 0);
	struct end *ends[] = { new_pair(), new_pair(.type = IBV_QPT_UD) };
	u32 scopes = 0;

	for (ssize_t i = 0; i < nr_ours * nr_theirs; i++) {
		near.gid = ours[i / nr_theirs];
		far.gid = theirs[i % nr_theirs];
		if (gid_scope(&near.gid.gid) != gid_scope(&far.gid.gid))
			continue;
		scopes |= 1 << gid_scope(&near.gid.gid);
		for (u32 j = 0; j < ARRAY_SIZE(ends); j++) {
			exchange(connect_ends(ends[j], ends[j]->peer), MTU);
			exchange(ends[j]->peer, MTU);
		}
	}
	CHECK_EQ(scopes, 7);
}

TEST(unusable_gids)
{
	struct ibv_ah_attr path = path_to(&near, &far.gid.gid);

	path.grh.sgid_index = 200;
	CHECK_REFUSED(ibv_create_ah(near.pd, &path), ENODATA);
	use_ipv6();
	path.grh.sgid_index = near.gid.gid_index;
	CHECK_REFUSED(ibv_create_ah(near.pd, &path), EINVAL);
}

static struct end *new_member(struct host *host, const union ibv_gid *group)
{
	struct end *e = new_end(host, .type = IBV_QPT_UD);

	bring_up(e);
	CHECK_OK(ibv_attach_mcast(e->qp, group, 0));
	for (u32 i = 0; i < 3; i++)
		receive(e, i * PAGE, PAGE);
	return e;
}

static void expect_multicast(struct end *member, struct end *sender, u32 round)
{
	struct ibv_wc wc = expect(member->rcq, round * PAGE, IBV_WC_SUCCESS);

	CHECK_EQ(wc.src_qp, sender->qp->qp_num);
	CHECK_EQ(wc.byte_len, GRH + MTU);
	check_filled(member->buf + round * PAGE + GRH, MTU, round);
	expect_none(member->rcq);
}

static void send_multicast(struct end *e, u32 round)
{
	fill(e->buf, MTU, round);
	run(e, work_on(e, IBV_WR_SEND, NULL, 0, MTU), IBV_WC_SUCCESS);
}

TABLE_TEST(multicast, families)
{
	union ibv_gid group = use_family(row), other = group;
	struct end *e = new_end(&near, .type = IBV_QPT_UD), *outsider;
	struct end *members[] = {
		new_member(&far, &group), new_member(&far, &group), new_member(&near, &group),
	};

	other.raw[15]++;
	outsider = new_member(&far, &other);
	/* Attaching twice is attaching once. */
	CHECK_OK(ibv_attach_mcast(members[0]->qp, &group, 0));
	bring_up(e);
	set_peer_group(e, &group);

	send_multicast(e, 0);
	for (u32 i = 0; i < ARRAY_SIZE(members); i++)
		expect_multicast(members[i], e, 0);
	expect_none(outsider->rcq);

	CHECK_FAILS(ibv_destroy_qp(members[0]->qp), EBUSY);
	CHECK_OK(ibv_detach_mcast(members[0]->qp, &group, 0));
	CHECK_FAILS(ibv_detach_mcast(members[0]->qp, &group, 0), EINVAL);
	send_multicast(e, 1);
	expect_multicast(members[1], e, 1);
	expect_none(members[0]->rcq);
	close_end(members[0]);

	CHECK_FAILS(ibv_attach_mcast(e->qp, &far.gid.gid, 0), EINVAL);
	CHECK_FAILS(ibv_attach_mcast(new_end(&near)->qp, &group, 0), EINVAL);
}
