# SPDX-License-Identifier: GPL-2.0
# The engine on real threads, under ThreadSanitizer;
# see Documentation/develop/simulator.rst.
#
#   make O=dir [check | check-long]

include ../program.mk

CFLAGS ?= -O1 -g
# It would not see a copy that is inlined. Its warning is of virt_mb(), with which
# nothing hands data over. The linker drops what only the simulator can run.
TEST_CFLAGS += -pthread -fsanitize=thread -fno-builtin -Wno-tsan -ffunction-sections
# Its shadow memory does not fit every random layout. A container may refuse this.
FIXED_LAYOUT = $(shell setarch -R true 2>/dev/null && echo setarch -R)

OBJECTS := $(call objects,$(O),$(wildcard $(HERE)/*.c $(HERE)/tests/*.c) $(ENGINE_SOURCES) \
	$(LIB_SOURCES) $(LIB)/thread.c $(MODEL_SOURCES) $(HOST_SOURCES))

.PHONY: check check-long

$(O)/weir-threads: $(OBJECTS)
	$(CC) $(TEST_CFLAGS) $(CFLAGS) -Wl,--gc-sections -o $@ $^ -lz

check: $(O)/weir-threads
	$(FIXED_LAYOUT) $<

check-long: $(O)/weir-threads
	$(FIXED_LAYOUT) $< -x 50

-include $(OBJECTS:.o=.d)
