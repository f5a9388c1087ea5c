// SPDX-License-Identifier: GPL-2.0
/* On-demand paging. selftests/paging.sh adds swap, huge pages and a second CPU. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "test.h"

#define MIB		(256 * PAGE)
#define ON_DEMAND	(FULL_ACCESS | IBV_ACCESS_ON_DEMAND)

/* The whole address space, with the address of @buf for the helpers. */
static void make_implicit(struct end *e)
{
	e->mr = CHECK(ibv_reg_mr(e->qp->pd, NULL, SIZE_MAX, ON_DEMAND));
	e->mr->addr = e->buf;
}

static struct end *paged_pair(size_t size)
{
	return new_pair(.size = size, .access = IBV_ACCESS_ON_DEMAND);
}

/* The two hosts may be one device. */
static u64 faults(void)
{
	return counter(&near, "page_faults") + counter(&far, "page_faults");
}

static const struct {
	const char *name;
	enum ibv_qp_type type;
	bool implicit, shared;
} kinds[] = {
	{ "rc", IBV_QPT_RC },
	{ "rc_implicit", IBV_QPT_RC, .implicit = true },
	{ "rc_srq", IBV_QPT_RC, .shared = true },
	{ "ud", IBV_QPT_UD },
	{ "ud_srq", IBV_QPT_UD, .shared = true },
};

static void drop_pages(struct end *e, size_t size)
{
	CHECK_OK(madvise(e->buf, size, MADV_DONTNEED));
	CHECK_OK(madvise(e->peer->buf, size, MADV_DONTNEED));
}

static void check_one_sided(struct end *e)
{
	struct ibv_send_wr *add = work(e, IBV_WR_ATOMIC_FETCH_AND_ADD, PAGE, 8);

	drop_pages(e, BUF_SIZE);
	check_rdma(e, work(e, IBV_WR_RDMA_WRITE, 100, 9 * PAGE), e->peer->buf + 100, 2);

	drop_pages(e, BUF_SIZE);
	check_rdma(e, work(e, IBV_WR_RDMA_READ, 100, 9 * PAGE), e->peer->buf + 100, 3);

	drop_pages(e, BUF_SIZE);
	*(u64 *)(e->peer->buf + PAGE) = 40;
	add->wr.atomic.compare_add = 2;
	run(e, add, IBV_WC_SUCCESS);
	CHECK_EQ(*(u64 *)(e->buf + PAGE), 40);
	CHECK_EQ(*(u64 *)(e->peer->buf + PAGE), 42);

	drop_pages(e, BUF_SIZE);
	start_one(e);
	ibv_wr_atomic_write(e->qpx, e->peer->mr->rkey, (uintptr_t)e->peer->buf, "8 bytes");
	complete_one(e, IBV_WC_ATOMIC_WRITE, IBV_WC_SUCCESS);
	CHECK_OK(strcmp((char *)e->peer->buf, "8 bytes"));
}

TABLE_TEST(each_operation, kinds)
{
	struct end_init init = { .type = row->type, .access = IBV_ACCESS_ON_DEMAND };
	struct end *e = open_end(&near, init);
	u64 before = faults();

	init.srq = row->shared ? new_srq(&far, 4) : NULL;
	connect_ends(e, open_end(&far, init));
	if (row->implicit) {
		make_implicit(e);
		make_implicit(e->peer);
	}
	for (u32 i = 0; i < 2; i++) {
		drop_pages(e, BUF_SIZE);
		exchange(e, row->type == IBV_QPT_UD ? MTU : 9 * PAGE);
	}
	if (row->type == IBV_QPT_RC)
		check_one_sided(e);
	CHECK(faults() >= before + 4);
}

TEST(needs_no_locked_memory)
{
	struct end *e = paged_pair(PAGE);
	size_t size = 1UL << 30;
	u8 *huge = map_anonymous(size, MAP_PRIVATE | MAP_NORESERVE);
	u64 pinned = pinned_bytes();
	struct ibv_mr *mr;

	CHECK_OK(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit) { pinned, pinned }));
	mr = new_paged_mr(&far, huge, size);
	check_write(e, huge + size - PAGE, mr->rkey, PAGE, IBV_WC_SUCCESS);
	CHECK_EQ(pinned_bytes(), pinned);
}

/* It has the pages of whatever is mapped at the time. */
TEST(follows_the_address_space)
{
	struct end *e = paged_pair(4 * PAGE), *peer = e->peer;
	u8 *page = peer->buf + PAGE, *moved = map_pages(PAGE);

	check_write(e, page, peer->mr->rkey, PAGE, IBV_WC_SUCCESS);
	fill(page, PAGE, 1);
	CHECK(mremap(page, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, moved) == moved);
	run(e, work(e, IBV_WR_RDMA_WRITE, PAGE, 8), IBV_WC_REM_ACCESS_ERR);

	connect_ends(e, peer);
	CHECK(mmap(page, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == page);
	run(e, work(e, IBV_WR_RDMA_READ, PAGE, PAGE), IBV_WC_SUCCESS);
	run(e, work(e, IBV_WR_RDMA_WRITE, PAGE, 8), IBV_WC_REM_ACCESS_ERR);

	CHECK_OK(mprotect(page, PAGE, PROT_READ | PROT_WRITE));
	check_write(connect_ends(e, peer), page, peer->mr->rkey, PAGE, IBV_WC_SUCCESS);
	check_filled(moved, PAGE, 1);
}

TEST(a_hole_has_its_own_cause)
{
	struct end *e = paged_pair(4 * PAGE);
	u64 failed = counter(&near, "page_faults_failed");

	CHECK_OK(munmap(e->buf + 2 * PAGE, PAGE));
	run(e, work(e, IBV_WR_RDMA_WRITE, 0, 2 * PAGE), IBV_WC_SUCCESS);
	CHECK_EQ(run(e, work(e, IBV_WR_RDMA_WRITE, 0, 4 * PAGE), IBV_WC_LOC_PROT_ERR).vendor_err,
		 WEIR_CAUSE_LKEY_MEMORY);
	CHECK_EQ(counter(&near, "page_faults_failed"), failed + 1);
}

/* The device writes to the parent's copy, and the child keeps the old bytes. */
TEST(fork_parts_the_pages)
{
	struct end *e = paged_pair(PAGE);
	int done[2];
	pid_t child;

	fill(e->buf, PAGE, 1);
	run(e, work(e, IBV_WR_RDMA_WRITE, 0, PAGE), IBV_WC_SUCCESS);
	CHECK_OK(pipe(done));
	child = fork();
	if (!child) {
		CHECK_EQ(read(done[0], &child, 1), 1);
		check_filled(e->peer->buf, PAGE, 1);
		_exit(0);
	}
	fill(e->buf, PAGE, 2);
	run(e, work(e, IBV_WR_RDMA_WRITE, 0, PAGE), IBV_WC_SUCCESS);
	CHECK_EQ(write(done[1], "", 1), 1);
	reap(child);
	check_filled(e->peer->buf, PAGE, 2);
}

/* The child shares the context, which keeps its region. */
TEST(outlives_its_process)
{
	struct end *e = new_pair();
	u32 *rkey = map_shared(PAGE);
	pid_t child = fork();

	if (!child) {
		*rkey = new_paged_mr(&far, rkey, PAGE)->rkey;
		_exit(0);
	}
	reap(child);
	run(e, work_on(e, IBV_WR_RDMA_WRITE, rkey, *rkey, 8), IBV_WC_REM_ACCESS_ERR);
}

TEST(secret_memory, SCRIPTED)
{
	int fd = syscall(SYS_memfd_secret, 0);
	struct end *e = new_pair();
	u8 *secret;

	CHECK_OK(ftruncate(fd, PAGE));
	secret = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	*secret = 1;
	run(e, work_on(e, IBV_WR_RDMA_READ, secret, new_paged_mr(&far, secret, PAGE)->rkey, 8),
	    IBV_WC_REM_ACCESS_ERR);
}

TEST(window)
{
	struct end *e = paged_pair(BUF_SIZE);
	struct ibv_mw *mw = bind_window(e->peer, PAGE + 8, 2 * PAGE, IBV_ACCESS_REMOTE_WRITE);

	check_write(e, e->peer->buf + PAGE + 8, mw->rkey, 2 * PAGE, IBV_WC_SUCCESS);
	check_write(e, e->peer->buf + PAGE + 9, mw->rkey, 2 * PAGE, IBV_WC_REM_ACCESS_ERR);
}

static const struct {
	const char *name;
	enum ibv_advise_mr_advice advice;
	u32 flags;
} prefetches[] = {
	{ "now", IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE, IBV_ADVISE_MR_FLAG_FLUSH },
	{ "later", IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE },
	{ "resident", IBV_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT, IBV_ADVISE_MR_FLAG_FLUSH },
};

TABLE_TEST(prefetch, prefetches)
{
	struct end *e = connect_ends(new_end(&near, .size = 3 * MIB),
				     new_end(&far, .size = 3 * MIB,
					     .access = IBV_ACCESS_ON_DEMAND));
	u64 mapped = counter(&far, "pages_mapped"), before = faults();

	if (row->advice == IBV_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT) {
		CHECK_OK(advise(e->peer->mr, row->advice, row->flags, 3 * MIB));
		CHECK_EQ(counter(&far, "pages_mapped"), mapped);
		memset(e->peer->buf, 1, 3 * MIB);
	}
	CHECK_OK(advise(e->peer->mr, row->advice, row->flags, 3 * MIB));
	WAIT_UNTIL(counter(&far, "pages_mapped") == mapped + 3 * MIB / PAGE);
	check_write(e, e->peer->buf, e->peer->mr->rkey, 3 * MIB, IBV_WC_SUCCESS);
	CHECK_EQ(faults(), before);
}

/* The script has a disk that takes seconds for each read. */
TEST(a_slow_page_stalls_one_qp, SCRIPTED)
{
	u8 *disk = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, open("/run/slow", O_RDONLY), 0);
	struct ibv_mr *mr = CHECK(ibv_reg_mr(near.pd, disk, PAGE, IBV_ACCESS_ON_DEMAND));
	struct end *slow = new_pair(), *quick = paged_pair(PAGE);
	struct ibv_send_wr *wr = work(slow, IBV_WR_RDMA_WRITE, 0, 8);
	struct ibv_wc wc;

	*wr->sg_list = sge_of(mr, 0, 8);
	post(slow, wr);
	for (u32 i = 0; i < 1000; i++)
		CHECK_OK(advise(mr, IBV_ADVISE_MR_ADVICE_PREFETCH, 0, PAGE));
	exchange(quick, PAGE);
	CHECK_EQ(ibv_poll_cq(slow->scq, 1, &wc), 0);
	expect_successes(slow->scq, 1);
}

TEST(refusals)
{
	enum ibv_advise_mr_advice writing = IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE;
	struct ibv_mr *mr = paged_pair(2 * PAGE)->mr;
	u32 now = IBV_ADVISE_MR_FLAG_FLUSH;

	CHECK_EQ(advise(mr, writing, now, 2 * PAGE + 1), EFAULT);
	CHECK_EQ(advise(mr, 3, now, PAGE), EOPNOTSUPP);
	CHECK_EQ(advise(new_mr(near.pd, PAGE, FULL_ACCESS), writing, now, PAGE), ENOENT);
	CHECK_EQ(advise(new_mr(near.pd, PAGE, IBV_ACCESS_ON_DEMAND), writing, now, PAGE), EPERM);
	CHECK_OK(munmap(mr->addr + PAGE, PAGE));
	CHECK_EQ(advise(mr, writing, now, 2 * PAGE), EFAULT);

	CHECK_REFUSED(ibv_reg_mr(near.pd, (void *)-PAGE, PAGE, ON_DEMAND), EFAULT);
	CHECK_REFUSED(ibv_reg_mr_iova(near.pd, mr->addr, PAGE, 8, ON_DEMAND), EINVAL);
	CHECK(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, FULL_ACCESS));
	CHECK_EQ(errno, EOPNOTSUPP);
}

/* After munmap() the old pages stay as they are, which a second mapping shows. */
SEEDED_TEST(nothing_lands_after_munmap, 4)
{
	struct end *e = new_pair(.size = 4 * MIB);
	int fd = memfd_create("region", 0);
	u8 *region, *view, *then = map_pages(4 * MIB);
	struct ibv_mr *mr;
	struct ibv_wc wc;

	CHECK_OK(ftruncate(fd, 4 * MIB));
	region = mmap(NULL, 4 * MIB, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	view = mmap(NULL, 4 * MIB, PROT_READ, MAP_SHARED, fd, 0);
	mr = new_paged_mr(&far, region, 4 * MIB);
	if (rnd_chance(500))
		CHECK_OK(advise(mr, IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE, IBV_ADVISE_MR_FLAG_FLUSH,
				4 * MIB));

	fill(e->buf, 4 * MIB, 1);
	post(e, work_on(e, IBV_WR_RDMA_WRITE, region, mr->rkey, 4 * MIB));
	WAIT_UNTIL(READ_ONCE(view[0]));
	CHECK_OK(munmap(region, 4 * MIB));
	for (u32 i = 4 * MIB; i; i -= PAGE)
		memcpy(then + i - PAGE, view + i - PAGE, PAGE);
	wc = next_wc(e->scq);
	CHECK_OK(memcmp(then, view, 4 * MIB));
	if (wc.status == IBV_WC_SUCCESS)
		check_filled(view, 4 * MIB, 1);
	else
		CHECK_EQ(wc.status, IBV_WC_REM_ACCESS_ERR);
}

static struct end *churned;
static u32 stop;

/* Take pages away in ways that keep their bytes. */
static void churn(u32 index)
{
	while (!__atomic_load_n(&stop, __ATOMIC_RELAXED)) {
		u8 *buf = (rnd_chance(500) ? churned : churned->peer)->buf;
		u32 first = rnd_range(0, MIB / PAGE - 1), count = rnd_range(1, MIB / PAGE - first);
		pid_t child = rnd_chance(100) ? fork() : -1;

		if (!child)
			_exit(0);
		if (child > 0)
			reap(child);
		CHECK_OK(madvise(buf + first * PAGE, count * PAGE, MADV_PAGEOUT));
		usleep(rnd_range(0, 5000));
	}
}

/* With swap, the pages go there. */
TEST(under_reclaim_and_fork)
{
	u64 taken = counter(&far, "pages_invalidated");
	pthread_t thread;

	churned = paged_pair(MIB);
	thread_start(&thread, churn, 0);
	for (u32 i = 0; i < (options.long_run ? 200 : 12); i++) {
		enum ibv_wr_opcode opcode = i & 1 ? IBV_WR_RDMA_READ : IBV_WR_RDMA_WRITE;

		check_rdma(churned, work(churned, opcode, 0, MIB), churned->peer->buf, i);
	}
	WAIT_UNTIL(counter(&far, "pages_invalidated") > taken);
	__atomic_store_n(&stop, 1, __ATOMIC_RELAXED);
	CHECK_OK(pthread_join(thread, NULL));
}

static const struct {
	const char *name;
	int map_flags, access;
} huge_kinds[] = {
	{ "transparent" },
	{ "hugetlb", MAP_HUGETLB, IBV_ACCESS_HUGETLB },
};

/* The script has reserved the pages, and turned the transparent ones on. */
TABLE_TEST(huge_pages, huge_kinds, SCRIPTED)
{
	u8 *mem = map_anonymous(6 * MIB, MAP_PRIVATE | row->map_flags);
	struct end *e = new_pair(.size = 6 * MIB);
	struct ibv_mr *mr = CHECK(ibv_reg_mr(far.pd, mem, 6 * MIB, ON_DEMAND | row->access));

	for (u32 i = 0; i < 2; i++) {
		CHECK_OK(madvise(mem, 6 * MIB, MADV_DONTNEED));
		check_rdma(e, work_on(e, IBV_WR_RDMA_WRITE, mem + 100, mr->rkey, 6 * MIB - 100),
			   mem + 100, i);
	}
	CHECK(read_number("/proc/self/smaps_rollup",
			  row->map_flags ? "Private_Hugetlb:" : "AnonHugePages:") >= 4096);
}

/* Some kernels map such a buffer wrongly. */
TEST(huge_dmabuf, SCRIPTED)
{
	struct end *e = new_pair();
	struct ibv_mr *mr;
	u8 *view;

	mr = ibv_reg_dmabuf_mr(far.pd, PAGE, BUF_SIZE, 0, open_dmabuf(2 * MIB, &view, MFD_HUGETLB),
			       IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE);
	if (!mr) {
		CHECK_EQ(errno, EOPNOTSUPP);
		return;
	}
	check_rdma(e, work_on(e, IBV_WR_RDMA_WRITE, NULL, mr->rkey, BUF_SIZE), view + PAGE, 1);
}

/* These two are rows of "make bench". */
TABLE_TEST(bandwidth, memories, SCRIPTED)
{
	struct end *e = new_pair(.size = 65536, .access = row->access);
	u64 start, done = 0;

	check_write(e, e->peer->buf, e->peer->mr->rkey, 65536, IBV_WC_SUCCESS);
	for (u32 i = 0; i < 8; i++)
		post(e, work(e, IBV_WR_RDMA_WRITE, 0, 65536));
	for (start = now_ns(); now_ns() - start < SEC; done++) {
		expect_successes(e->scq, 1);
		post(e, work(e, IBV_WR_RDMA_WRITE, 0, 65536));
	}
	fprintf(stderr, "figure %f\n", done / 16.0 * SEC / (now_ns() - start));
}

static const struct {
	const char *name;
	size_t size;
} sizes[] = { { "1-MiB", MIB }, { "1-GiB", 1024 * MIB } };

TABLE_TEST(registration, sizes, SCRIPTED)
{
	void *mem = map_anonymous(row->size, MAP_PRIVATE | MAP_NORESERVE);
	u64 start = now_ns();

	for (u32 i = 0; i < 2000; i++)
		new_paged_mr(&near, mem, row->size);
	fprintf(stderr, "figure %f\n", (now_ns() - start) / 2000.0 / USEC);
}
