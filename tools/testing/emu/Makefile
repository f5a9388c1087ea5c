# SPDX-License-Identifier: GPL-2.0
# The tests of weir-emu that need no guest; see Documentation/develop/testing.rst.
#
#   make O=dir

include ../program.mk

CFLAGS ?= -g
# The linker drops what only the simulator can run. ASan's library prints stacks.
TEST_CFLAGS += -ffunction-sections
TEST_LDFLAGS := -Wl,--gc-sections -fsanitize=address

OBJECTS := $(call objects,$(O),$(sort $(wildcard $(HERE)/*.c $(HERE)/cases/*.c)) \
	$(LIB_SOURCES) $(LIB)/clock.c $(MODEL_SOURCES))

$(O)/weir-emu-test: $(OBJECTS)
	$(CC) $(TEST_LDFLAGS) $(CFLAGS) -o $@ $^

-include $(OBJECTS:.o=.d)
