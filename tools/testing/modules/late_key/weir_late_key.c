// SPDX-License-Identifier: GPL-2.0
/*
 * Makes the stock storage servers of one device misbehave. It notes their last WRITE,
 * and repeats that with other bytes when its parameter "replay" is written.
 */
#include <linux/module.h>
#include <rdma/ib_verbs.h>

#define LATE_POISON	0xde

static char *netdev = "";
module_param(netdev, charp, 0444);
MODULE_PARM_DESC(netdev, "The interface of the servers' link");

static bool remote_inv = true;
module_param(remote_inv, bool, 0644);
MODULE_PARM_DESC(remote_inv, "With N, the servers reply with plain SENDs");

static int status = -1;
module_param(status, int, 0444);
MODULE_PARM_DESC(status, "How the repeated WRITE completed");

static struct ib_device *late_dev;
static int (*late_real_post_send)(struct ib_qp *qp, const struct ib_send_wr *wr,
				  const struct ib_send_wr **bad_wr);

/* The test has one request at a time. */
static struct ib_qp *late_qp;
static struct ib_rdma_wr late_wr;
static u8 *late_poison;
static DECLARE_COMPLETION(late_completion);

static int late_post_send(struct ib_qp *qp, const struct ib_send_wr *first,
			  const struct ib_send_wr **bad_wr)
{
	struct ib_send_wr *wr;

	for (wr = (struct ib_send_wr *)first; wr; wr = wr->next) {
		if (wr->opcode == IB_WR_SEND_WITH_INV && !remote_inv)
			wr->opcode = IB_WR_SEND;
		if (wr->opcode == IB_WR_RDMA_WRITE) {
			late_qp = qp;
			late_wr.remote_addr = rdma_wr(wr)->remote_addr;
			late_wr.rkey = rdma_wr(wr)->rkey;
		}
	}
	return late_real_post_send(qp, first, bad_wr);
}

static void late_done(struct ib_cq *cq, struct ib_wc *wc)
{
	status = wc->status;
	complete(&late_completion);
}

static int late_replay(const char *value, const struct kernel_param *param)
{
	static struct ib_cqe cqe = { .done = late_done };
	struct ib_sge sge = { (uintptr_t)late_poison, 1 };
	struct ib_qp *qp = xchg(&late_qp, NULL);
	int err;

	if (!qp)
		return -ENOENT;
	sge.lkey = qp->pd->local_dma_lkey;
	late_wr.wr = (struct ib_send_wr) {
		.wr_cqe = &cqe,
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = IB_WR_RDMA_WRITE,
		.send_flags = IB_SEND_SIGNALED,
	};
	err = late_real_post_send(qp, &late_wr.wr, NULL);
	if (!err)
		wait_for_completion(&late_completion);
	return err;
}

static const struct kernel_param_ops late_replay_ops = { .set = late_replay };
module_param_cb(replay, &late_replay_ops, NULL, 0200);
MODULE_PARM_DESC(replay, "Repeat the last WRITE, on a connection that still stands");

static int __init late_init(void)
{
	struct net_device *ndev = dev_get_by_name(&init_net, netdev);

	late_dev = ndev ? ib_device_get_by_netdev(ndev, RDMA_DRIVER_UNKNOWN) : NULL;
	dev_put(ndev);
	if (!late_dev)
		return -ENODEV;
	late_poison = ib_uses_virt_dma(late_dev) ? kmalloc(1, GFP_KERNEL) : NULL;
	if (!late_poison) {
		ib_device_put(late_dev);
		return -ENOMEM;
	}
	*late_poison = LATE_POISON;
	late_real_post_send = late_dev->ops.post_send;
	WRITE_ONCE(late_dev->ops.post_send, late_post_send);
	return 0;
}
module_init(late_init);

/* The servers have stopped. */
static void __exit late_exit(void)
{
	WRITE_ONCE(late_dev->ops.post_send, late_real_post_send);
	ib_device_put(late_dev);
	kfree(late_poison);
}
module_exit(late_exit);

MODULE_DESCRIPTION("A server that uses a key after its reply");
MODULE_LICENSE("GPL");
