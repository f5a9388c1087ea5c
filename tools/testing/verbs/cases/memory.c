// SPDX-License-Identifier: GPL-2.0
/* Registering again, the limit on pinned memory, and fork(). */
#include <sys/mman.h>
#include <sys/resource.h>

#include "test.h"

#define WRITABLE	(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE)

/* Write the whole of a region of the peer's. */
static void write_to(struct end *e, struct ibv_mr *mr, enum ibv_wc_status status)
{
	check_write(e, mr->addr, mr->rkey, mr->length, status);
}

TEST(rereg_translation)
{
	struct end *e = new_pair();
	struct ibv_mr *mr = new_mr(far.pd, PAGE, WRITABLE), old = *mr;
	u8 *pages = map_pages(4 * PAGE);
	u64 pinned = pinned_bytes();

	CHECK_OK(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, pages + 9, 3 * PAGE, 0));
	CHECK_EQ(pinned_bytes(), pinned + 3 * PAGE);
	write_to(e, mr, IBV_WC_SUCCESS);
	write_to(e, &old, IBV_WC_REM_ACCESS_ERR);
	CHECK_OK(ibv_dereg_mr(mr));
	CHECK_EQ(pinned_bytes(), pinned - PAGE);
}

/* Pages that were pinned only for reading may be the zero page, which all share. */
TEST(rereg_access)
{
	struct ibv_mr *mr = new_mr(far.pd, 2 * PAGE, IBV_ACCESS_REMOTE_READ);
	struct end *e = new_pair();

	CHECK_OK(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, WRITABLE));
	write_to(e, mr, IBV_WC_SUCCESS);
	check_zero(map_pages(PAGE), PAGE);
	CHECK_OK(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0,
			      IBV_ACCESS_LOCAL_WRITE));
	write_to(e, mr, IBV_WC_REM_ACCESS_ERR);
}

TEST(rereg_pd)
{
	struct ibv_pd *pd = CHECK(ibv_alloc_pd(far.ctx));
	struct ibv_mr *mr = new_mr(pd, PAGE, WRITABLE);
	struct end *e = new_pair();

	write_to(e, mr, IBV_WC_REM_ACCESS_ERR);
	CHECK_OK(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_PD, far.pd, NULL, 0, 0));
	write_to(e, mr, IBV_WC_SUCCESS);
	CHECK_OK(ibv_dealloc_pd(pd));
}

TEST(rereg_everything)
{
	struct ibv_mr *mr = new_mr(CHECK(ibv_alloc_pd(far.ctx)), PAGE, 0);

	CHECK_OK(ibv_rereg_mr(mr, IBV_REREG_MR_FLAGS_SUPPORTED, far.pd, map_pages(2 * PAGE),
			      2 * PAGE, WRITABLE));
	write_to(new_pair(), mr, IBV_WC_SUCCESS);
}

static int rereg_error(struct ibv_mr *mr, int flags, void *addr, int access)
{
	errno = 0;
	return ibv_rereg_mr(mr, flags, NULL, addr, PAGE, access) ? errno : 0;
}

TEST(refused_rereg_changes_nothing)
{
	struct end *e = new_pair(), *peer = e->peer;
	struct ibv_mr *constant = new_mr(far.pd, PAGE, 0);
	u64 pinned = pinned_bytes();

	CHECK_OK(mprotect(constant->addr, PAGE, PROT_READ));
	CHECK_EQ(rereg_error(constant, IBV_REREG_MR_CHANGE_ACCESS, NULL, WRITABLE), EFAULT);
	CHECK_EQ(rereg_error(peer->mr, IBV_REREG_MR_CHANGE_TRANSLATION, constant->addr, 0), EFAULT);
	CHECK_EQ(rereg_error(peer->mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, IBV_ACCESS_REMOTE_WRITE),
		 EINVAL);

	bind_window(peer, 0, 8, IBV_ACCESS_REMOTE_READ);
	CHECK_EQ(rereg_error(peer->mr, IBV_REREG_MR_CHANGE_TRANSLATION, e->buf, 0), EBUSY);
	write_to(e, peer->mr, IBV_WC_SUCCESS);
	CHECK_EQ(pinned_bytes(), pinned);
}

TEST(iova)
{
	struct end *e = new_pair();
	u8 *view = map_pages(2 * PAGE) + 5;
	uintptr_t iova = 7 * PAGE + 5;
	struct ibv_mr *mr = CHECK(ibv_reg_mr_iova(far.pd, view, PAGE, iova, WRITABLE));

	check_rdma(e, work_on(e, IBV_WR_RDMA_WRITE, (void *)iova, mr->rkey, PAGE), view, 1);
}

TEST(empty_region)
{
	u8 *page = map_pages(PAGE);
	struct end *e = new_pair();
	u64 pinned = pinned_bytes();
	struct ibv_mr *mr = CHECK(ibv_reg_mr(far.pd, page + 5, 0, WRITABLE));

	CHECK_EQ(pinned_bytes(), pinned);
	CHECK_OK(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, FULL_ACCESS));
	write_to(e, mr, IBV_WC_SUCCESS);
	check_write(e, mr->addr, mr->rkey, 1, IBV_WC_REM_ACCESS_ERR);

	CHECK_OK(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, page, PAGE, 0));
	write_to(e, mr, IBV_WC_SUCCESS);
	CHECK_OK(ibv_dereg_mr(mr));
	CHECK_OK(ibv_dereg_mr(CHECK(ibv_reg_mr(far.pd, NULL, 0, 0))));
}

TEST(memlock)
{
	struct ibv_cq *cq = new_cq(&near, 1);
	struct ibv_srq_init_attr srq = { .attr = { 1, 1 } };
	u64 most = pinned_bytes() + 16 * PAGE;
	void *pages = map_pages(17 * PAGE);
	struct ibv_mr *mr;

	if (!geteuid())
		skip("root has no limit");
	CHECK_OK(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit) { most, most }));
	CHECK_REFUSED(ibv_reg_mr(near.pd, pages, 17 * PAGE, 0), ENOMEM);
	mr = CHECK(ibv_reg_mr(near.pd, pages, 16 * PAGE, 0));
	CHECK_EQ(pinned_bytes(), most);

	CHECK_REFUSED(ibv_create_cq(near.ctx, 1, NULL, NULL, 0), ENOMEM);
	CHECK_REFUSED(qp_create(near.pd, cq, IBV_QPT_RC, 1), ENOMEM);
	CHECK_REFUSED(ibv_create_srq(near.pd, &srq), ENOMEM);
	CHECK_FAILS(ibv_resize_cq(cq, 100), ENOMEM);

	CHECK_OK(ibv_dereg_mr(mr));
	CHECK_OK(ibv_destroy_qp(CHECK(qp_create(near.pd, cq, IBV_QPT_RC, 1))));
	CHECK_OK(ibv_destroy_srq(CHECK(ibv_create_srq(near.pd, &srq))));
	CHECK_OK(ibv_destroy_cq(cq));
	CHECK_EQ(pinned_bytes(), 0);

	CHECK_OK(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit) {}));
	CHECK_REFUSED(ibv_reg_mr(near.pd, pages, PAGE, 0), EPERM);
}

static bool *parent_is_done;

static void keep_a_copy(void *buf)
{
	WAIT_UNTIL(READ_ONCE(*parent_is_done));
	check_filled(buf, PAGE, 1000);
	exchange(new_pair(), PAGE);
}

/* The device stays with the parent's pages, of buffers and of rings alike. */
TEST(fork)
{
	struct end *e = new_pair();
	pid_t child;

	parent_is_done = map_shared(sizeof(*parent_is_done));
	fill(e->peer->buf, PAGE, 1000);
	child = spawn(keep_a_copy, e->peer->buf);
	memset(e->peer->buf, 0, PAGE);
	for (u32 i = 0; i < 20; i++)
		exchange(e, PAGE);
	WRITE_ONCE(*parent_is_done, true);
	reap(child);
	exchange(e, PAGE);
}
