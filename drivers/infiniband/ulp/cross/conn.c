// SPDX-License-Identifier: GPL-2.0
/* kbuild cannot link one object into two modules, and the example stands alone. */
#include "../example/conn.c"
