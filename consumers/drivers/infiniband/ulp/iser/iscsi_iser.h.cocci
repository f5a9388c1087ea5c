// SPDX-License-Identifier: GPL-2.0
// A task has a context, and a connection has a pool.

@mem_reg@
type T0;
@@
 struct iser_mem_reg {
 ...
-	T0 desc;
 ...
 };

@tx_desc depends on mem_reg@
type T0, T1;
@@
 struct iser_tx_desc {
 ...
-	T0 reg_wr;
 ...
-	T1 inv_wr;
 ...
 };

@conn depends on tx_desc@
type T0, T1;
@@
 struct ib_conn {
 ...
-	T0 fr_pool;
+	struct rdma_fr_pool *fr_pool;
 ...
-	T1 reg_cqe;
 ...
 };

@task depends on conn@
type T;
@@
 struct iscsi_iser_task {
 ...
 	T command_sent;
+	struct rdma_fr_ctx reg;
 ...
 };

@structures depends on task@
identifier s = {iser_reg_resources, iser_fr_desc, iser_fr_pool};
@@
- struct s { ... };

@declarations depends on structures@
type T;
identifier f = {iser_reg_comp, iser_unreg_mem_fastreg, iser_check_task_pi_status};
@@
- T f(...);

@header depends on declarations@
@@
 #include <rdma/ib_verbs.h>
+#include <rdma/fast_reg.h>
