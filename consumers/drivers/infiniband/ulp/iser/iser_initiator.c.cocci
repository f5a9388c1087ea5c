// SPDX-License-Identifier: GPL-2.0
// The response to a command ends its registration.

@response@
@@
- iser_check_remote_inv
+ iser_reg_response
  (...)

@drop_inv_desc depends on response@
@@
- iser_inv_desc(...) { ... }

@drop_check_remote_inv depends on drop_inv_desc@
@@
- iser_check_remote_inv(...) { ... }

@cleanup depends on drop_check_remote_inv@
@@
- iser_unreg_mem_fastreg(...);

@header depends on cleanup@
@@
 #include "iscsi_iser.h"
+#include "iser_memory.h"
