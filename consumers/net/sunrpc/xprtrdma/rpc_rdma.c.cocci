// SPDX-License-Identifier: GPL-2.0
// Chunks are registered, and replies end them, in frwr_ops.c.

@drop_mr_prepare@
@@
- rpcrdma_mr_prepare(...) { ... }

@map depends on drop_mr_prepare@
@@
- rpcrdma_mr_prepare
+ frwr_register
  (...)

@reset depends on map@
expression req;
@@
- frwr_reset(req);
+ frwr_unmap_sync(r_xprt, req);

@remote depends on reset@
@@
- if (...) frwr_reminv(...);

@duplicate depends on remote@
expression rqst;
statement S;
@@
  rqst = xprt_lookup_rqst(...);
  if (
- !rqst
+ !rqst || frwr_has_reply(rqst)
  ) S

@header depends on duplicate@
@@
 #include "xprt_rdma.h"
+#include "frwr_ops.h"
