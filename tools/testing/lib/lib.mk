# SPDX-License-Identifier: GPL-2.0
# The test library's sources and flags. The Makefile that includes this sets TOP.

include $(TOP)/tools/lib/engine/engine.mk

LIB := $(TOP)/tools/testing/lib
LIB_FLAGS := -I$(LIB) -I$(LIB)/model
# Every program has these, and adds clock.c if its time is real.
LIB_SOURCES := $(LIB)/check.c $(LIB)/rnd.c
# The model driver. Link with --gc-sections, which drops what a world cannot run.
MODEL_SOURCES := $(wildcard $(LIB)/model/*.c)
# For the engine in the test's own process, with the runner.
HOST_SOURCES := $(wildcard $(LIB)/host/*.c)
