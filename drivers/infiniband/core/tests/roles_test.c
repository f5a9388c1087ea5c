// SPDX-License-Identifier: GPL-2.0
/* Roles: the rights that each gives on each transport, and what those allow. */
#include "rig.h"

#define LW	IB_ACCESS_LOCAL_WRITE
#define RW	IB_ACCESS_REMOTE_WRITE

static const struct role {
	const char *name;
	u32 role;
	int ib, iwarp;
} roles[] = {
	{ "SEND", RDMA_MRR_SEND, 0, 0 },
	{ "WRITE_SOURCE", RDMA_MRR_WRITE_SOURCE, 0, 0 },
	{ "RECV", RDMA_MRR_RECV, LW, LW },
	{ "ATOMIC_SOURCE", RDMA_MRR_ATOMIC_SOURCE, LW, LW },
	{ "READ_DEST", RDMA_MRR_READ_DEST, LW, LW | RW },
	{ "READ_SOURCE", RDMA_MRR_READ_SOURCE, IB_ACCESS_REMOTE_READ, IB_ACCESS_REMOTE_READ },
	{ "WRITE_DEST", RDMA_MRR_WRITE_DEST, LW | RW, LW | RW },
	{ "ATOMIC_DEST", RDMA_MRR_ATOMIC_DEST, LW | IB_ACCESS_REMOTE_ATOMIC,
	  LW | IB_ACCESS_REMOTE_ATOMIC },
	{ "MW_BIND", RDMA_MRR_MW_BIND, IB_ACCESS_MW_BIND, IB_ACCESS_MW_BIND },
};

KUNIT_ARRAY_PARAM_DESC(roles, roles, name);

static const struct transport {
	const char *name;
	u32 ports[2];
	bool iwarp;
} transports[] = {
	{ "IB", { RDMA_CORE_PORT_IBA_IB } },
	{ "RoCE", { RDMA_CORE_PORT_IBA_ROCE } },
	{ "RoCEv2", { RDMA_CORE_PORT_IBA_ROCE_UDP_ENCAP } },
	{ "iWARP", { RDMA_CORE_PORT_IWARP }, true },
	{ "iWARP on the second port", { RDMA_CORE_PORT_IBA_ROCE, RDMA_CORE_PORT_IWARP }, true },
};

KUNIT_ARRAY_PARAM_DESC(transports, transports, name);

static struct ib_pd *roles_fake_pd(struct kunit *test, const struct transport *transport)
{
	struct ib_device *dev = wt_alloc(test, sizeof(*dev));
	struct ib_pd *pd = wt_alloc(test, sizeof(*pd));
	u32 port;

	dev->phys_port_cnt = transport->ports[1] ? 2 : 1;
	dev->port_data = wt_alloc(test, (dev->phys_port_cnt + 1) * sizeof(*dev->port_data));
	rdma_for_each_port(dev, port)
		dev->port_data[port].immutable.core_cap_flags = transport->ports[port - 1];
	pd->device = dev;
	return pd;
}

/* Every set of roles gives the rights of its rows, and no more. */
static void roles_table(struct kunit *test)
{
	const struct transport *transport = test->param_value;
	struct ib_pd *pd = roles_fake_pd(test, transport);
	unsigned long set, i;

	for (set = 0; set < BIT(ARRAY_SIZE(roles)); set++) {
		u32 asked = 0;
		int want = 0;

		for_each_set_bit(i, &set, ARRAY_SIZE(roles)) {
			asked |= roles[i].role;
			want |= transport->iwarp ? roles[i].iwarp : roles[i].ib;
		}
		KUNIT_ASSERT_EQ_MSG(test, rdma_device_access_flags(pd, asked, 0), want,
				    "roles %#x", asked);
	}
}

static void roles_attributes_and_unknown_bits(struct kunit *test)
{
	struct ib_pd *pd = roles_fake_pd(test, test->param_value);
	u32 known = 0;
	int i;

	for (i = 0; i < ARRAY_SIZE(roles); i++)
		known |= roles[i].role;
	for (i = 0; i < 32; i++) {
		int want = -EINVAL;

		if (BIT(i) == RDMA_MRA_ZERO_BASED)
			want = LW | IB_ZERO_BASED;
		if (BIT(i) == RDMA_MRA_ACCESS_ON_DEMAND)
			want = LW | IB_ACCESS_ON_DEMAND;
		KUNIT_EXPECT_EQ(test, rdma_device_access_flags(pd, RDMA_MRR_RECV, BIT(i)), want);
		if (!(known & BIT(i)))
			KUNIT_EXPECT_EQ(test, rdma_device_access_flags(pd, known | BIT(i), 0),
					-EINVAL);
	}
}

static enum ib_wr_opcode roles_opcode(const struct role *role)
{
	if (role->role & (RDMA_MRR_READ_SOURCE | RDMA_MRR_READ_DEST))
		return IB_WR_RDMA_READ;
	if (role->role & (RDMA_MRR_WRITE_SOURCE | RDMA_MRR_WRITE_DEST))
		return IB_WR_RDMA_WRITE;
	return IB_WR_ATOMIC_FETCH_AND_ADD;
}

/* Check the last completion of @end. On weir, a refusal has the status @refusal. */
static void roles_expect(struct wt_end *end, const struct role *role, bool allowed,
			 enum ib_wc_status refusal)
{
	if (allowed || rig_on(RIG_WEIR))
		KUNIT_EXPECT_EQ_MSG(end->test, end->wc.status, allowed ? IB_WC_SUCCESS : refusal,
				    "as %s", role->name);
	else
		KUNIT_EXPECT_NE_MSG(end->test, end->wc.status, IB_WC_SUCCESS, "as %s", role->name);
}

/* Use @mr, of @p.b, as @role says. Without @allowed, that must fail. */
static void roles_use(struct wt_pair p, struct ib_mr *mr, struct ib_mr *remote,
		      const struct role *role, bool allowed)
{
	struct ib_sge own = { mr->iova, 8, mr->lkey }, peer = wt_sge(p.a, 0, 8);

	switch (role->role) {
	case RDMA_MRR_SEND:
		wt_message((struct wt_pair) { p.b, p.a }, 1, own, peer);
		break;
	case RDMA_MRR_RECV:
		wt_recv(p.b, 1, own);
		wt_send(p.a, 2, peer, 0);
		KUNIT_EXPECT_EQ(p.b->test, wt_poll(p.b)->wr_id, 1);
		roles_expect(p.b, role, allowed, IB_WC_LOC_PROT_ERR);
		if (allowed || rig_on(RIG_WEIR))
			wt_expect(p.a, 2, allowed ? IB_WC_SUCCESS : IB_WC_REM_OP_ERR);
		break;
	case RDMA_MRR_WRITE_SOURCE:
	case RDMA_MRR_READ_DEST:
	case RDMA_MRR_ATOMIC_SOURCE:
		wt_execute(p.b, roles_opcode(role), own, remote->iova, remote->rkey);
		roles_expect(p.b, role, allowed, IB_WC_LOC_PROT_ERR);
		break;
	case RDMA_MRR_MW_BIND:
		wt_bind(p.b, wt_mw(p.b, IB_MW_TYPE_1),
			(struct ib_mw_bind_info) { mr, mr->iova, 8, IB_ACCESS_REMOTE_READ },
			allowed ? IB_WC_SUCCESS : IB_WC_MW_BIND_ERR);
		break;
	default:
		wt_execute(p.a, roles_opcode(role), peer, mr->iova, mr->rkey);
		roles_expect(p.a, role, allowed, IB_WC_REM_ACCESS_ERR);
	}
}

static int roles_rights(const struct role *role)
{
	return rig_on(RIG_SIW) ? role->iwarp : role->ib;
}

/* The roles whose operation the provider does not have. */
static u32 roles_missing(void)
{
	return (rig_on(RIG_OTHERS) ? RDMA_MRR_MW_BIND : 0) |
	       (rig_on(RIG_SIW) ? RDMA_MRR_ATOMIC_SOURCE | RDMA_MRR_ATOMIC_DEST : 0);
}

/*
 * siw lets a peer READ a region that has no right of remote read, and takes the data
 * of a READ into one that has local write alone.
 */
static bool roles_unchecked(const struct role *given, const struct role *tried)
{
	return rig_on(RIG_SIW) && (tried->role == RDMA_MRR_READ_SOURCE ||
				   (tried->role == RDMA_MRR_READ_DEST && given->iwarp & LW));
}

/* A region that was registered for one role is tried in each. */
static void roles_on_the_device(struct kunit *test)
{
	const struct role *given = test->param_value, *tried;
	struct wt_pair p = wt_pair(test, NULL);
	struct ib_mr *remote = wt_region(p.a, 0, 8, WT_ACCESS | IB_ACCESS_REMOTE_ATOMIC);
	struct ib_mr *mr = wt_region(p.b, 0, 8, rdma_device_access_flags(p.b->pd, given->role, 0));

	if (given->role & roles_missing())
		rig_skip_on(test, RIG_OTHERS, "has no operation for this role");

	for (tried = roles; tried < roles + ARRAY_SIZE(roles); tried++) {
		bool allowed = !(roles_rights(tried) & ~roles_rights(given));

		if (tried->role & roles_missing())
			continue;
		if (!allowed && roles_unchecked(given, tried)) {
			kunit_info(test, "not tried as %s: siw does not check that right\n",
				   tried->name);
			continue;
		}
		wt_fill(p.a->buf, 8, 1);
		memset(p.b->buf, WT_GUARD, 8);
		roles_use(p, mr, remote, tried, allowed);
		KUNIT_EXPECT_EQ_MSG(test, !wt_untouched(p.b->buf, 8), allowed && tried->ib & LW,
				    "as %s", tried->name);
		if (!allowed)
			wt_reconnect(p);
	}
}

static struct kunit_case roles_cases[] = {
	KUNIT_CASE_PARAM(roles_table, transports_gen_params),
	KUNIT_CASE_PARAM(roles_attributes_and_unknown_bits, transports_gen_params),
	KUNIT_CASE_PARAM(roles_on_the_device, roles_gen_params),
	{}
};

kunit_test_suite(RIG_SUITE("rdma_roles", roles_cases));
