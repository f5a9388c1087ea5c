// SPDX-License-Identifier: GPL-2.0
/*
 * A module from outside the tree, built as Documentation/program/consumer.rst shows. It
 * includes each public header, and logs what the core answers for each device.
 */
#include <linux/module.h>
#include <rdma/fast_reg.h>
#include <rdma/ib_ext.h>
#include <rdma/ib_mw.h>
#include <rdma/mr_roles.h>

static int my_ulp_report(struct ib_pd *pd, struct ib_cq *cq)
{
	struct ib_qp_init_attr attr = {
		.send_cq = cq,
		.recv_cq = cq,
		.cap = { .max_send_wr = 1, .max_recv_wr = 1,
			 .max_send_sge = 1, .max_recv_sge = 1 },
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.qp_type = IB_QPT_RC,
	};
	int access = rdma_device_access_flags(pd, RDMA_MRR_READ_DEST, 0);
	struct ib_qp *qp = ib_create_qp(pd, &attr);
	struct ib_bind_mw_wr no_window = {};
	struct ib_mw *mw;

	if (IS_ERR(qp))
		return PTR_ERR(qp);
	mw = ib_alloc_mw(pd, IB_MW_TYPE_1);
	pr_info("my_ulp: device=%s windows=%d alloc=%d bind=%d read_dest=%#x\n",
		dev_name(&pd->device->dev), rdma_cap_kernel_mw(pd->device),
		PTR_ERR_OR_ZERO(mw), ib_bind_mw(qp, &no_window), access);
	if (!IS_ERR(mw))
		ib_dealloc_mw(mw);
	return ib_destroy_qp(qp);
}

static int my_ulp_add(struct ib_device *device)
{
	struct ib_pd *pd = ib_alloc_pd(device, 0);
	struct ib_cq *cq;
	int err;

	if (IS_ERR(pd))
		return PTR_ERR(pd);
	cq = ib_alloc_cq_any(device, NULL, 2, IB_POLL_DIRECT);
	err = PTR_ERR_OR_ZERO(cq);
	if (!err) {
		err = my_ulp_report(pd, cq);
		ib_free_cq(cq);
	}
	ib_dealloc_pd(pd);
	return err;
}

static struct ib_client my_ulp_client = { .name = "my_ulp", .add = my_ulp_add };

static int __init my_ulp_init(void)
{
	return ib_register_client(&my_ulp_client);
}
module_init(my_ulp_init);

static void __exit my_ulp_exit(void)
{
	ib_unregister_client(&my_ulp_client);
}
module_exit(my_ulp_exit);

MODULE_DESCRIPTION("A user of ib_core_ext from outside its tree");
MODULE_LICENSE("GPL");
