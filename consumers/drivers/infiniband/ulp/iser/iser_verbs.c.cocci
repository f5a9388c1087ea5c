// SPDX-License-Identifier: GPL-2.0
// The core's pool takes the place of the connection's own. It has no T10 protection.

@drop_create_fastreg_desc@
@@
- iser_create_fastreg_desc(...) { ... }

@drop_destroy_fastreg_desc depends on drop_create_fastreg_desc@
@@
- iser_destroy_fastreg_desc(...) { ... }

@drop_alloc_fastreg_pool depends on drop_destroy_fastreg_desc@
@@
- iser_alloc_fastreg_pool(...) { ... }

@drop_free_fastreg_pool depends on drop_alloc_fastreg_pool@
@@
- iser_free_fastreg_pool(...) { ... }

@drop_check_task_pi_status depends on drop_free_fastreg_pool@
@@
- iser_check_task_pi_status(...) { ... }

@drain depends on drop_check_task_pi_status@
expression conn;
@@
  ib_drain_qp(conn->qp);
+ iser_drain_fastreg_pool(conn);

@handler depends on drain@
identifier conn;
@@
- struct ib_conn *conn = ...;
  ...
- conn->reg_cqe.done = ...;

@post depends on handler@
expression desc, first;
statement S;
@@
- if (desc->inv_wr.next) first = ...; else S
+ first = iser_reg_wrs(desc);

@protection depends on post@
symbol iser_pi_enable;
statement S;
@@
  if (iser_pi_enable)
- S
+ iser_warn("pi_enable is ignored: the pool has no T10-PI\n");

@header depends on protection@
@@
 #include "iscsi_iser.h"
+#include "iser_memory.h"
