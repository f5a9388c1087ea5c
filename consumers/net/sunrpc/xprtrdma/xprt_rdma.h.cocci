// SPDX-License-Identifier: GPL-2.0
// The client has a pool, and its own MRs hold no work requests.

@ep@
type T0;
@@
 struct rpcrdma_ep {
 ...
-	T0 re_mrtype;
+	struct rdma_fr_pool *re_pool;
 ...
 };

@mr depends on ep@
type T0, T1, T2, T3, T4, T5;
@@
 struct rpcrdma_mr {
 ...
-	T0 mr_device;
 ...
-	T1 mr_cqe;
 ...
-	T2 mr_linv_done;
 ...
-	T3 mr_xprt;
 ...
-	T4 mr_all;
 ...
-	T5 mr_cid;
 ...
 };

@req depends on mr@
type T;
@@
 struct rpcrdma_req {
 ...
 	T rl_registered;
+	refcount_t rl_holds;
+	bool rl_replied;
 ...
 };

@buffer depends on req@
type T0, T1, T2;
@@
 struct rpcrdma_buffer {
 ...
-	T0 rb_mrs;
+	struct mutex rb_close_lock;
 ...
-	T1 rb_all_mrs;
 ...
-	T2 rb_refresh_worker;
 ...
 };

@declarations depends on buffer@
type T;
identifier f = {rpcrdma_mr_get, rpcrdma_mrs_refresh, frwr_reset, frwr_reminv, frwr_map,
	frwr_mr_init, frwr_mr_release, frwr_wp_create};
@@
- T f(...);

@header depends on declarations@
@@
+#include <rdma/fast_reg.h>
 #include <rdma/ib_verbs.h>
