// SPDX-License-Identifier: GPL-2.0
/* Regions in device memory, in a dma-buf and in persistent memory, and imported objects. */
#include <fcntl.h>
#include <sys/mman.h>

#include "test.h"

#define RIGHTS		(IBV_ACCESS_LOCAL_WRITE | REMOTE_ACCESS)
#define DM_ACCESS	(RIGHTS | IBV_ACCESS_ZERO_BASED)
#define PERSISTENT	(FULL_ACCESS | IBV_ACCESS_FLUSH_PERSISTENT)

static struct ibv_dm *alloc_dm(size_t length)
{
	return ibv_alloc_dm(far.ctx, &(struct ibv_alloc_dm_attr) { .length = length });
}

TEST(device_memory)
{
	struct ibv_dm *dm = CHECK(alloc_dm(3 * PAGE));
	struct ibv_mr *mr = CHECK(ibv_reg_dm_mr(far.pd, dm, 100, 2 * PAGE, DM_ACCESS));
	struct end *e = new_pair();
	u8 *copy = map_pages(3 * PAGE);

	fill(e->buf, 2 * PAGE, 1);
	run(e, work_on(e, IBV_WR_RDMA_WRITE, NULL, mr->rkey, 2 * PAGE), IBV_WC_SUCCESS);
	CHECK_OK(ibv_memcpy_from_dm(copy, dm, 0, 3 * PAGE));
	check_zero(copy, 100);
	check_filled(copy + 100, 2 * PAGE, 1);
	check_zero(copy + 100 + 2 * PAGE, PAGE - 100);

	fill(copy, 2 * PAGE, 2);
	CHECK_OK(ibv_memcpy_to_dm(dm, 100, copy, 2 * PAGE));
	run(e, work_on(e, IBV_WR_RDMA_READ, NULL, mr->rkey, 2 * PAGE), IBV_WC_SUCCESS);
	check_filled(e->buf, 2 * PAGE, 2);
	run(e, work_on(e, IBV_WR_RDMA_READ, (void *)1, mr->rkey, 2 * PAGE), IBV_WC_REM_ACCESS_ERR);

	CHECK_EQ(ibv_memcpy_to_dm(dm, 3 * PAGE - 4, copy, 8), EFAULT);
	CHECK_EQ(ibv_memcpy_from_dm(copy, dm, 2, 4), EINVAL);
	CHECK_REFUSED(ibv_reg_dm_mr(far.pd, dm, PAGE, 2 * PAGE + 1, DM_ACCESS), EINVAL);
	CHECK_EQ(ibv_free_dm(dm), EBUSY);
	CHECK_OK(ibv_dereg_mr(mr));
	CHECK_OK(ibv_free_dm(dm));
}

TEST(device_memory_has_a_size)
{
	struct ibv_device_attr_ex attr;
	struct ibv_dm *half;

	CHECK_OK(ibv_query_device_ex(far.ctx, NULL, &attr));
	CHECK_REFUSED(alloc_dm(0), EINVAL);
	CHECK_REFUSED(alloc_dm(attr.max_dm_size + 1), EINVAL);
	half = CHECK(alloc_dm(attr.max_dm_size / 2));
	CHECK_REFUSED(alloc_dm(attr.max_dm_size / 2), ENOMEM);
	CHECK_OK(ibv_free_dm(half));
	CHECK(alloc_dm(attr.max_dm_size / 2));
}

/* The region outlives the descriptor. */
TEST(dmabuf)
{
	u8 *view;
	int fd = open_dmabuf(4 * PAGE, &view, 0);
	struct ibv_mr *mr = CHECK(ibv_reg_dmabuf_mr(far.pd, PAGE + 8, 2 * PAGE, 8, fd, RIGHTS));
	u8 *region = view + PAGE + 8;
	struct end *e = new_pair();

	CHECK_REFUSED(ibv_reg_dmabuf_mr(far.pd, PAGE, 3 * PAGE + 1, 0, fd, RIGHTS), EINVAL);
	CHECK_REFUSED(ibv_reg_dmabuf_mr(far.pd, 0, PAGE, 0, STDERR_FILENO, RIGHTS), EINVAL);
	CHECK_OK(close(fd));

	check_rdma(e, work_on(e, IBV_WR_RDMA_WRITE, (void *)8, mr->rkey, 2 * PAGE), region, 1);
	check_zero(view, PAGE + 8);
	check_rdma(e, work_on(e, IBV_WR_RDMA_READ, (void *)8, mr->rkey, 2 * PAGE), region, 2);
	run(e, work_on(e, IBV_WR_RDMA_WRITE, (void *)9, mr->rkey, 2 * PAGE), IBV_WC_REM_ACCESS_ERR);
}

static struct {
	int fd;
	struct ibv_pd *pd;
	struct ibv_mr *mr;
	struct ibv_dm *dm;
} exported;

/* It has a QP of its own in the parent's PD. */
static void use_imports(void *arg)
{
	struct ibv_mr *mr;
	struct ibv_dm *dm;
	struct end *e;

	far.ctx = CHECK(ibv_import_device(exported.fd));
	far.pd = CHECK(ibv_import_pd(far.ctx, exported.pd->handle));
	mr = CHECK(ibv_import_mr(far.pd, exported.mr->handle));
	dm = CHECK(ibv_import_dm(far.ctx, exported.dm->handle));
	CHECK_EQ(mr->length, PAGE);
	CHECK_REFUSED(ibv_import_mr(far.pd, exported.dm->handle), EINVAL);

	e = new_pair();
	fill(e->buf, PAGE, 1);
	run(e, work_on(e, IBV_WR_RDMA_WRITE, exported.mr->addr, mr->rkey, PAGE), IBV_WC_SUCCESS);
	CHECK_OK(ibv_memcpy_to_dm(dm, 0, e->buf, PAGE));

	close_end(e->peer);
	ibv_unimport_dm(dm);
	ibv_unimport_mr(mr);
	ibv_unimport_pd(far.pd);
}

TEST(import)
{
	u8 copy[PAGE];

	exported.fd = dup(far.ctx->cmd_fd);
	exported.pd = far.pd;
	exported.mr = new_mr(far.pd, PAGE, FULL_ACCESS);
	exported.dm = CHECK(alloc_dm(PAGE));
	reap(spawn(use_imports, NULL));

	check_filled(exported.mr->addr, PAGE, 1);
	CHECK_OK(ibv_memcpy_from_dm(copy, exported.dm, 0, PAGE));
	check_filled(copy, PAGE, 1);
	exchange(new_pair(), PAGE);
}

static void flush(struct end *e, const struct ibv_mr *mr, size_t length, u8 level, u64 bytes)
{
	u64 before = counter(&far, "persisted_bytes");

	start_one(e);
	ibv_wr_flush(e->qpx, mr->rkey, (uintptr_t)mr->addr, length, IBV_FLUSH_PERSISTENT, level);
	complete_one(e, IBV_WC_FLUSH, IBV_WC_SUCCESS);
	CHECK_EQ(counter(&far, "persisted_bytes") - before, bytes);
}

/* The script has made an NVDIMM into this device. */
TEST(persistent_memory, SCRIPTED)
{
	size_t size = 4 << 20;
	u8 *mem = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, open("/run/dax", O_RDWR), 0);
	struct end *e = new_pair();
	struct ibv_mr *mr;

	CHECK(mem != MAP_FAILED);
	mr = CHECK(ibv_reg_mr(far.pd, mem + 8, size - 8, PERSISTENT));
	check_write(e, mr->addr, mr->rkey, BUF_SIZE, IBV_WC_SUCCESS);
	flush(e, mr, BUF_SIZE, IBV_FLUSH_RANGE, BUF_SIZE);
	flush(e, mr, 0, IBV_FLUSH_MR, size - 8);

	CHECK_REFUSED(ibv_reg_mr(far.pd, e->buf, PAGE, PERSISTENT), EOPNOTSUPP);
	CHECK_REFUSED(ibv_reg_mr(far.pd, mem, size, PERSISTENT | IBV_ACCESS_ON_DEMAND), EOPNOTSUPP);
	CHECK(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, e->buf, PAGE, 0));
	CHECK_EQ(errno, EOPNOTSUPP);
}
