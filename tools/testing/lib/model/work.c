// SPDX-License-Identifier: GPL-2.0
/* Work requests: making them, and running them. */
#include "fixture.h"

struct drv_wr wr_rdma(u8 opcode, const struct buffer *local,
		      const struct buffer *remote)
{
	struct drv_wr wr = { .opcode = opcode, .flags = WEIR_DESC_SIGNALED };

	if (local)
		wr.sge[wr.count++] = buffer_sge(local);
	if (remote) {
		wr.desc.rdma.addr = cpu_to_le64(remote->addr);
		wr.desc.rdma.rkey = cpu_to_le32(remote->key);
	}
	return wr;
}

struct drv_wr wr_send(const struct buffer *local)
{
	return wr_rdma(WEIR_OP_SEND, local, NULL);
}

struct drv_wr wr_send_imm(const struct buffer *local, u32 imm)
{
	struct drv_wr wr = wr_rdma(WEIR_OP_SEND_IMM, local, NULL);

	wr.desc.imm = cpu_to_be32(imm);
	return wr;
}

struct drv_wr wr_send_inv(const struct buffer *local, u32 key)
{
	struct drv_wr wr = wr_rdma(WEIR_OP_SEND_INV, local, NULL);

	wr.desc.key = cpu_to_le32(key);
	return wr;
}

struct drv_wr wr_datagram(const struct buffer *local, u32 host, u32 dest_qp)
{
	struct drv_wr wr = wr_send(local);

	wr.desc.ud.av = make_av(host);
	wr.desc.ud.dest_qp = cpu_to_le32(dest_qp);
	wr.desc.ud.qkey = cpu_to_le32(TEST_QKEY);
	return wr;
}

struct drv_wr wr_multicast(const struct buffer *local, const u8 *mgid)
{
	struct drv_wr wr = wr_datagram(local, 0, WEIR_MULTICAST_QP);

	memcpy(wr.desc.ud.av.dgid, mgid, WEIR_GID_SIZE);
	return wr;
}

struct drv_wr wr_inv(u32 key)
{
	struct drv_wr wr = wr_rdma(WEIR_OP_LOCAL_INV, NULL, NULL);

	wr.desc.key = cpu_to_le32(key);
	return wr;
}

struct drv_wr wr_bind(u32 key, const struct buffer *range, u32 access)
{
	struct drv_wr wr = wr_rdma(WEIR_OP_BIND_MW, NULL, NULL);

	wr.desc.key = cpu_to_le32(key);
	wr.desc.bind = (struct weir_desc_bind) {
		.addr = cpu_to_le64(range->addr),
		.length = cpu_to_le64(range->len),
		.mr_key = cpu_to_le32(range->key),
		.access = cpu_to_le32(access),
	};
	return wr;
}

/* @key becomes the buffer's. */
struct drv_wr wr_reg(struct buffer *buf, u32 key, u32 access)
{
	struct drv_wr wr = wr_rdma(WEIR_OP_REG_MR, NULL, NULL);
	struct sim_mem *list = buffer_list(buf);

	buf->key = key;
	wr.desc.key = cpu_to_le32(key);
	wr.desc.reg = (struct weir_desc_reg) {
		.iova = cpu_to_le64(buf->addr),
		.length = cpu_to_le64(buf->len),
		.pages = cpu_to_le64(list->dma),
		.nr_pages = cpu_to_le32(buf->nr_pages),
		.access = cpu_to_le32(access),
		.page_shift = buf->page_shift,
	};
	return wr;
}

struct drv_wr wr_wait(const struct drv_cq *cq, u64 threshold)
{
	struct drv_wr wr = wr_rdma(WEIR_OP_CQE_WAIT, NULL, NULL);

	wr.desc.cross = (struct weir_desc_cross) {
		.threshold = cpu_to_le64(threshold),
		.serial = cpu_to_le64(cq->serial),
		.target = cpu_to_le32(cq->number),
	};
	return wr;
}

/* It completes at once, and uses no packet. */
struct drv_wr wr_nothing(const struct drv_qp *qp)
{
	return wr_wait(qp->send_cq, 0);
}

struct drv_wr wr_enable(u8 opcode, const struct drv_qp *qp, u64 threshold)
{
	struct drv_wr wr = wr_rdma(opcode, NULL, NULL);

	wr.desc.cross = (struct weir_desc_cross) {
		.threshold = cpu_to_le64(threshold),
		.serial = cpu_to_le64(qp->serial),
		.target = cpu_to_le32(qp->number),
		.resets = cpu_to_le32(qp->resets),
	};
	return wr;
}

struct drv_wr unsignalled(struct drv_wr wr)
{
	wr.flags &= ~WEIR_DESC_SIGNALED;
	return wr;
}

struct drv_wr fenced(struct drv_wr wr)
{
	wr.flags |= WEIR_DESC_FENCE;
	return wr;
}

bool takes_receive(u8 opcode)
{
	return opcode <= WEIR_OP_SEND_INV || opcode == WEIR_OP_WRITE_IMM;
}

/* What the completion of that receive has, besides WEIR_CQE_RECV. */
u32 recv_cqe_flags(u8 opcode)
{
	static const u32 flags[] = {
		[WEIR_OP_SEND_IMM] = WEIR_CQE_IMM,
		[WEIR_OP_SEND_INV] = WEIR_CQE_INV,
		[WEIR_OP_WRITE_IMM] = WEIR_CQE_IMM | WEIR_CQE_WRITE,
	};

	return flags[opcode];
}

void post(struct drv_qp *qp, struct drv_wr wr)
{
	drv_post_send(qp, &wr);
}

void post_recv(struct drv_qp *qp, const struct buffer *buf)
{
	struct weir_sge sge = buf ? buffer_sge(buf) : (struct weir_sge) {};

	drv_post_recv(qp, &sge, !!buf);
}

/* Post @wr, and wait for it to be the next to complete. */
struct weir_cqe run_wr(struct drv_qp *qp, struct drv_wr wr,
		       enum weir_wc_status status)
{
	u32 index = qp->sq.index;
	struct weir_cqe cqe;

	post(qp, wr);
	cqe = expect_send(qp, status);
	CHECK_EQ(le32_to_cpu(cqe.index), index);
	return cqe;
}

/* A WRITE or READ on RC, after which both buffers hold what its source did. */
void run_rdma(struct drv_qp *qp, u8 opcode, const struct buffer *local,
	      const struct buffer *remote)
{
	const u8 *data = buffer_bytes(opcode == WEIR_OP_READ ? remote : local);

	run_wr(qp, wr_rdma(opcode, local, remote), WEIR_WC_SUCCESS);
	CHECK(buffer_holds(local, data) && buffer_holds(remote, data));
}

/* A SEND of all of @src into all of @dst. Returns the receive's completion. */
struct weir_cqe run_send(struct drv_qp *from, const struct buffer *src, struct drv_qp *to,
			 const struct buffer *dst)
{
	struct weir_cqe cqe;

	post_recv(to, dst);
	run_wr(from, wr_send(src), WEIR_WC_SUCCESS);
	cqe = expect_recv(to, WEIR_WC_SUCCESS);
	CHECK(!dst || buffer_holds(dst, buffer_bytes(src)));
	return cqe;
}

/* Add @count good completions to the send CQ of a cross-channel QP, and take them. */
void add_cqes(struct drv_qp *qp, u32 count)
{
	while (count--)
		run_wr(qp, wr_nothing(qp), WEIR_WC_SUCCESS);
}
