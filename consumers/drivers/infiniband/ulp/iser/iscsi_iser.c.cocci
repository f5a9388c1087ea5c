// SPDX-License-Identifier: GPL-2.0
// A command that ends without a response loses its key too.

@requests@
expression desc;
@@
- desc->inv_wr.next = NULL;
- desc->reg_wr.wr.next = NULL;

@xmit depends on requests@
identifier task, error;
@@
  iscsi_iser_task_xmit(struct iscsi_task *task)
  {
  <+...
- return error;
+ return iser_reg_xmit_result(task, error);
  ...+>
  }

@handlers depends on xmit@
identifier template;
symbol iscsi_eh_abort, iscsi_eh_device_reset, iscsi_eh_recover_target;
@@
  struct scsi_host_template template = {
- .eh_abort_handler = iscsi_eh_abort,
+ .eh_abort_handler = iser_eh_abort,
- .eh_device_reset_handler = iscsi_eh_device_reset,
+ .eh_device_reset_handler = iser_eh_device_reset,
- .eh_target_reset_handler = iscsi_eh_recover_target,
+ .eh_target_reset_handler = iser_eh_recover_target,
  };

@stop depends on handlers@
expression cls_conn, flag, conn;
@@
  iser_conn_terminate(conn);
  iscsi_conn_stop(cls_conn, flag);
+ iser_eh_flush(cls_conn);

@protection depends on stop@
identifier transport, f;
@@
  struct iscsi_transport transport = {
- .check_protection = f,
  };

@drop_iser_check_protection depends on protection@
@@
- iscsi_iser_check_protection(...) { ... }

@header depends on drop_iser_check_protection@
@@
 #include "iscsi_iser.h"
+#include "iser_memory.h"
