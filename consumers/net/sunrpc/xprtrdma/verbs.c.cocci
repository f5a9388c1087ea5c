// SPDX-License-Identifier: GPL-2.0
// The core's pool takes the place of the transport's own.

@open@
expression x, rc;
@@
- rpcrdma_mrs_create(x);
- rc = frwr_wp_create(x);
+ rc = frwr_open(x);

@close depends on open@
expression x;
@@
  rpcrdma_xprt_drain(x);
+ frwr_close(x);
  ...
- rpcrdma_mrs_destroy(x);

@init depends on close@
expression buf;
@@
- INIT_LIST_HEAD(&buf->rb_mrs);
- INIT_LIST_HEAD(&buf->rb_all_mrs);
- INIT_WORK(&buf->rb_refresh_worker, ...);
+ mutex_init(&buf->rb_close_lock);

@reset depends on init@
identifier mr;
statement S;
@@
  rpcrdma_req_reset(...)
  {
- struct rpcrdma_mr *mr;
  ...
- while (...) S
  ...
  }

@destroy depends on reset@
identifier req, mr;
statement S;
@@
  rpcrdma_req_destroy(struct rpcrdma_req *req)
  {
- struct rpcrdma_mr *mr;
  ...
- while (...) S
+ frwr_req_destroy(req);
  ...
  }

@drop_mrs_create depends on destroy@
@@
- rpcrdma_mrs_create(...) { ... }

@drop_mrs_destroy depends on drop_mrs_create@
@@
- rpcrdma_mrs_destroy(...) { ... }

@drop_mrs_refresh depends on drop_mrs_destroy@
@@
- rpcrdma_mrs_refresh(...) { ... }

@drop_mr_refresh_worker depends on drop_mrs_refresh@
@@
- rpcrdma_mr_refresh_worker(...) { ... }

@drop_mr_get depends on drop_mr_refresh_worker@
@@
- rpcrdma_mr_get(...) { ... }

@header depends on drop_mr_get@
@@
 #include "xprt_rdma.h"
+#include "frwr_ops.h"
