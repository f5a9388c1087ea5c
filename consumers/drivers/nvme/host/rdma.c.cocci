// SPDX-License-Identifier: GPL-2.0
// Each queue has a pool of the core's, and a request ends only once its key is dead.

@request@
type T;
@@
 struct nvme_rdma_request {
 ...
 	T ref;
+	struct rdma_fr_ctx reg;
 ...
 };

@queue depends on request@
type T;
@@
 struct nvme_rdma_queue {
 ...
 	T qp;
+	struct rdma_fr_pool *pool;
 ...
 };

@open depends on queue@
expression q, pages;
@@
- ib_mr_pool_init(q->qp, &q->qp->rdma_mrs, ..., pages, 0)
+ nvme_rdma_reg_open(q, pages)

@close depends on open@
expression q;
@@
- ib_mr_pool_destroy(q->qp, &q->qp->rdma_mrs);
+ rdma_fr_pool_destroy(q->pool);

// The last responses may post invalidations behind the first drain.
@drain depends on close@
expression q;
@@
  ib_drain_qp(q->qp);
+ ib_drain_sq(q->qp);

@cancel_admin depends on drain@
expression c;
@@
+ nvme_rdma_reg_drain(c, 0, 1);
  nvme_cancel_admin_tagset(&c->ctrl);

@cancel_io depends on cancel_admin@
expression c;
@@
+ nvme_rdma_reg_drain(c, 1, c->ctrl.queue_count);
  nvme_cancel_tagset(&c->ctrl);

@drop_rdma_map_sg_fr depends on cancel_io@
@@
- nvme_rdma_map_sg_fr(...) { ... }

@drop_rdma_memreg_done depends on drop_rdma_map_sg_fr@
@@
- nvme_rdma_memreg_done(...) { ... }

@map depends on drop_rdma_memreg_done@
@@
- nvme_rdma_map_sg_fr
+ nvme_rdma_reg_map
  (...)

@post depends on map@
expression req, err, first;
@@
  err = nvme_rdma_post_send(..., req->mr ? first :
- NULL
+ rdma_fr_ctx_reg_wr(&req->reg, NULL, NULL)
  );
+ if (unlikely(err) && nvme_rdma_reg_post_failed(req))
+	return BLK_STS_OK;

@response depends on post@
expression req, cqe;
@@
  req->result = cqe->result;
+ if (nvme_rdma_reg_response(req, wc))
+	return;

@timeout depends on response@
expression rq;
@@
+ rdma_fr_ctx_inv_sync(&req->reg, NULL);
  nvmf_complete_timed_out_request(rq);

@header depends on timeout@
@@
 #include <rdma/mr_pool.h>
+#include <rdma/fast_reg.h>

@ours depends on header@
@@
+#include "rdma_reg.h"
+
  nvme_rdma_exit_request(...) { ... }
