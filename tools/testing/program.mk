# SPDX-License-Identifier: GPL-2.0
# How the test programs are compiled. A Makefile that includes this adds its own flags
# to TEST_CFLAGS, and has its own sources in $(HERE).

ifeq ($(O),)
$(error Name a directory to build in, with O=dir)
endif

TOP := ../../..
include $(TOP)/tools/testing/lib/lib.mk

HERE := $(TOP)/tools/testing/$(notdir $(CURDIR))
LIB_SOURCES += $(LIB)/runner.c
MAKEFILES_READ := $(MAKEFILE_LIST)

CC := gcc
TEST_CFLAGS := -I. $(LIB_FLAGS) $(ENGINE_FLAGS) \
	-Wall -Wextra -Werror -Wmissing-prototypes -Wno-unused-parameter \
	-Wno-missing-field-initializers

$(O)/%.o: $(TOP)/%.c $(MAKEFILES_READ)
	@mkdir -p $(@D)
	$(CC) $(TEST_CFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(O)/%.o: $(TOP)/%.S $(MAKEFILES_READ)
	@mkdir -p $(@D)
	$(CC) $(ENGINE_FLAGS) -MMD -MP -c -o $@ $<
