# SPDX-License-Identifier: GPL-2.0
# The engine's sources and flags, for a host in user space. The Makefile that includes
# this sets TOP, and puts the host's own <weir_plat.h> on the include path. An object
# is named as its source is, below $(TOP).

SOFT := drivers/infiniband/sw/weir
ENGINE_SOURCES := $(wildcard $(TOP)/$(SOFT)/engine/*.c $(TOP)/$(SOFT)/engine/*/*.c \
	$(TOP)/tools/lib/engine/*.c)
ENGINE_FLAGS := -std=gnu11 -D_GNU_SOURCE -fno-strict-aliasing -I$(TOP)/tools/include \
	-I$(TOP)/include -I$(TOP)/include/uapi -I$(TOP)/tools/lib/engine \
	-I$(TOP)/$(SOFT)

# Sanitizers cannot see into the vector code, so a host asks for it with -DWEIR_VECTOR_CRC.
CLMUL_SOURCES = $(if $(filter x86_64-%,$(shell $(CC) -dumpmachine)),$(TOP)/$(SOFT)/clmul.S)

# objects DIRECTORY, SOURCES
objects = $(patsubst $(TOP)/%,$(1)/%.o,$(basename $(2)))
