# SPDX-License-Identifier: GPL-2.0
# The engine on real threads, under ThreadSanitizer; see Documentation/simulator.rst.
#
#   make O=dir [check | check-long]

ifeq ($(O),)
$(error Name a directory to build in, with O=dir)
endif

TOP := ../../..
ENGINE := $(TOP)/drivers/infiniband/sw/weir/engine

CC := gcc
CFLAGS ?= -O1 -g
# It would not see a copy that is inlined. Its warning is of virt_mb(), with which
# nothing hands data over. The linker drops what only the simulator can run.
THREAD_CFLAGS := -std=gnu11 -D_GNU_SOURCE -fno-strict-aliasing -pthread \
	-fsanitize=thread -fno-builtin -Wno-tsan -ffunction-sections \
	-Wall -Wextra -Werror -Wmissing-prototypes -Wno-unused-parameter \
	-I. -I$(TOP)/tools/include -I$(TOP)/include -iquote $(ENGINE)/..
COMPILE = $(CC) $(THREAD_CFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<
# Its shadow memory does not fit every random layout. A container may refuse this.
FIXED_LAYOUT = $(shell setarch -R true 2>/dev/null && echo setarch -R)

OBJECTS := $(patsubst %.c,$(O)/%.o,$(wildcard *.c tests/*.c)) \
	$(patsubst %,$(O)/sim/%.o,access atomic buffer check driver fixture main tuning) \
	$(patsubst $(ENGINE)/%.c,$(O)/engine/%.o,$(wildcard $(ENGINE)/*.c))

.PHONY: check check-long

$(O)/weir-threads: $(OBJECTS)
	$(CC) $(THREAD_CFLAGS) $(CFLAGS) -Wl,--gc-sections -o $@ $^ -lz

$(O)/engine/%.o: $(ENGINE)/%.c Makefile
	@mkdir -p $(@D)
	$(COMPILE)

$(O)/sim/%.o: ../sim/%.c Makefile
	@mkdir -p $(@D)
	$(COMPILE)

$(O)/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(COMPILE)

check: $(O)/weir-threads
	$(FIXED_LAYOUT) $<

check-long: $(O)/weir-threads
	$(FIXED_LAYOUT) $< -x 50

-include $(OBJECTS:.o=.d)
