# SPDX-License-Identifier: GPL-2.0
# How the test programs are compiled. A Makefile that includes this adds its own flags
# to TEST_CFLAGS. Objects go to $(O), the engine's and the simulator's below it.

ifeq ($(O),)
$(error Name a directory to build in, with O=dir)
endif

TOP := ../../..
ENGINE := $(TOP)/drivers/infiniband/sw/weir/engine
ENGINE_OBJECTS := $(patsubst $(ENGINE)/%.c,$(O)/engine/%.o,$(wildcard $(ENGINE)/*.c))
MAKEFILES_READ := $(MAKEFILE_LIST)

CC := gcc
TEST_CFLAGS := -std=gnu11 -fno-strict-aliasing \
	-Wall -Wextra -Werror -Wmissing-prototypes -Wno-unused-parameter \
	-I. -I$(TOP)/tools/include -I$(TOP)/include

define compile
@mkdir -p $(@D)
$(CC) $(TEST_CFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<
endef

$(O)/engine/%.o: $(ENGINE)/%.c $(MAKEFILES_READ)
	$(compile)

$(O)/sim/%.o: ../sim/%.c $(MAKEFILES_READ)
	$(compile)

$(O)/%.o: %.c $(MAKEFILES_READ)
	$(compile)
