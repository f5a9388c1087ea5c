/* SPDX-License-Identifier: GPL-2.0 */
/* The unreliable connection. */
#ifndef WEIR_ENGINE_UC_UC_H
#define WEIR_ENGINE_UC_UC_H

#include "engine/qp/qp.h"

extern const struct weir_transport weir_uc_transport;

#endif /* WEIR_ENGINE_UC_UC_H */
