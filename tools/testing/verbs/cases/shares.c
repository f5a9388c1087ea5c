// SPDX-License-Identifier: GPL-2.0
/* What an ordinary process can take from the rest. selftests/users.sh has the rest. */
#include <sys/mman.h>
#include <sys/resource.h>

#include "test.h"

#define RESERVE_SHARE	8
#define CHARGED_OBJECTS	2000

static struct ibv_cq *one_cq(void)
{
	static struct ibv_cq *cq;

	return cq ?: (cq = new_cq(&near, 1));
}

static bool add_pd(void)
{
	return ibv_alloc_pd(near.ctx);
}

static bool add_ah(void)
{
	struct ibv_ah_attr path = path_to(&near, &near.gid.gid);

	return ibv_create_ah(near.pd, &path);
}

static bool add_window(void)
{
	return ibv_alloc_mw(near.pd, IBV_MW_TYPE_2);
}

static bool add_region(void)
{
	return ibv_reg_mr(near.pd, NULL, 0, 0);
}

static bool add_paged_region(void)
{
	return ibv_reg_mr(near.pd, NULL, SIZE_MAX, IBV_ACCESS_ON_DEMAND);
}

static bool add_xrcd(void)
{
	return open_xrcd(&near, -1);
}

static bool add_xrc_target(void)
{
	static struct ibv_xrcd *xrcd;

	return create_xrc_target(xrcd ?: (xrcd = CHECK(open_xrcd(&near, -1))));
}

static bool add_dm(void)
{
	return ibv_alloc_dm(near.ctx, &(struct ibv_alloc_dm_attr) { .length = 4 });
}

/* The rings of these three are pages of the process, which are charged anyway. */
static bool add_cq(void)
{
	return ibv_create_cq(near.ctx, 1, NULL, NULL, 0);
}

static bool add_srq(void)
{
	return ibv_create_srq(near.pd, &(struct ibv_srq_init_attr) { .attr = { 1, 1 } });
}

static bool add_qp(void)
{
	struct ibv_qp_init_attr init = { NULL, one_cq(), one_cq(), NULL, { 1, 1 }, IBV_QPT_RC };

	return ibv_create_qp(near.pd, &init);
}

static const struct {
	const char *name;
	bool (*add)(void);
	u32 least_bytes;
} kinds[] = {
	{ "pd", add_pd, 128 },
	{ "ah", add_ah, 128 },
	{ "window", add_window, 128 },
	{ "region", add_region, 256 },
	{ "paged_region", add_paged_region, 4096 },
	{ "xrcd", add_xrcd, 128 },
	{ "xrc_target", add_xrc_target, 2048 },
	{ "dm", add_dm, 128 },
	{ "cq", add_cq, 512 },
	{ "srq", add_srq, 128 },
	{ "qp", add_qp, 2048 },
};

/* The script has put this process in a new cgroup, where no earlier case's memory is freed. */
static s64 slab_charged(void)
{
	return read_number("/run/cgroup/user/memory.stat", "slab_unreclaimable ");
}

TABLE_TEST(charged, kinds, SCRIPTED)
{
	s64 before = slab_charged(), each;

	for (u32 i = 0; i < CHARGED_OBJECTS; i++)
		CHECK(row->add());
	each = (slab_charged() - before) / CHARGED_OBJECTS;
	fprintf(stderr, "%s: %lld bytes each\n", row->name, each);
	/* The kernel reports the figure in batches, so it lags a little. */
	CHECK(each >= row->least_bytes * 3 / 4);
}

/* A worker fills these page tables of the process, one for each page. */
TEST(prefetched_tables, SCRIPTED)
{
	const char *stat = "/run/cgroup/user/memory.stat";
	u64 before = read_number(stat, "pagetables "), span = 2 << 20, count = 512;
	void *mem = mmap(NULL, count * span, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct ibv_mr *mr = CHECK(ibv_reg_mr(near.pd, mem, count * span, IBV_ACCESS_ON_DEMAND));

	for (u32 i = 0; i < count; i++) {
		struct ibv_sge sge = sge_of(mr, i * span, PAGE);

		CHECK_OK(ibv_advise_mr(near.pd, IBV_ADVISE_MR_ADVICE_PREFETCH, 0, &sge, 1));
	}
	WAIT_UNTIL(read_number(stat, "pagetables ") >= before + count * PAGE / 2);
}

/* Its memory is charged beforehand. The list of its pages is long enough to be throttled for. */
TEST(large_region, STAGED)
{
	size_t size = 320 << 20;
	void *mem = map_anonymous(size, MAP_PRIVATE | MAP_POPULATE);

	await_script();
	CHECK(ibv_reg_mr(near.pd, mem, size, 0));
}

static void take_all(bool (*add)(void), u32 limit)
{
	u32 open = limit - limit / RESERVE_SHARE, count = 0;

	while (count <= open && add())
		count++;
	CHECK_EQ(errno, ENOMEM);
	/* The fixture and ib_core have a few. */
	CHECK(count <= open && count + 8 > open);
	await_script();
}

TEST(all_windows, STAGED)
{
	take_all(add_window, limits().max_mw);
}

TEST(all_address_handles, STAGED)
{
	CHECK(limits().max_ah <= 1 << 20);
	take_all(add_ah, limits().max_ah);
}

/* The script has made this process an administrator. */
TEST(the_reserve, SCRIPTED)
{
	for (u32 i = 0; i < ARRAY_SIZE(kinds); i++)
		for (u32 n = 0; n < 100; n++)
			CHECK(kinds[i].add());
}

/* The provider passes each of these on to the kernel. */
TEST(mistakes, SCRIPTED)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_RTS, .min_rnr_timer = 32 };
	struct ibv_srq_attr limit = { .srq_limit = 100 };
	struct ibv_cq *cq = new_cq(&far, 1);
	struct end *e = new_end(&near);

	e->attr.sq_psn |= 1 << 30;
	connect_ends(e, new_end(&far, .recv_cq = cq));
	CHECK_FAILS(ibv_modify_qp(e->qp, &attr, IBV_QP_STATE | IBV_QP_MIN_RNR_TIMER), EINVAL);
	CHECK_FAILS(ibv_modify_qp(e->qp, &attr, IBV_QP_STATE | IBV_QP_DEST_QPN), EINVAL);
	CHECK_FAILS(ibv_modify_srq(new_srq(&near, 1), &limit, IBV_SRQ_LIMIT), EINVAL);
	CHECK_REFUSED(ibv_reg_mr_iova(near.pd, e->buf, PAGE, 1, 0), EINVAL);
	CHECK_EQ(raw_post_send(e->qp, &(struct ib_uverbs_send_wr) {}), EINVAL);

	for (int i = 0; i <= cq->cqe; i++) {
		receive(e->peer, 0, 1);
		post(e, work(e, IBV_WR_SEND, 0, 1));
	}
	expect_event(&far, IBV_EVENT_CQ_ERR, cq);

	CHECK_OK(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit) { PAGE, PAGE }));
	CHECK_REFUSED(ibv_create_cq(near.ctx, 1, NULL, NULL, 0), ENOMEM);
}

/* The script looks at the connection as other users. */
TEST(connection, STAGED)
{
	struct end *e = new_pair();

	await_script();
	CHECK_EQ(query(e).rq_psn, e->attr.rq_psn);
}
