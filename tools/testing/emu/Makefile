# SPDX-License-Identifier: GPL-2.0
# The tests of weir-emu that need no guest; see Documentation/develop/testing.rst.
#
#   make O=dir

include ../program.mk

CFLAGS ?= -g
# The linker drops what only the simulator can run. ASan's library prints stacks.
TEST_CFLAGS += -ffunction-sections -Wno-missing-field-initializers
TEST_LDFLAGS := -Wl,--gc-sections -fsanitize=address

OBJECTS := $(call objects,$(O),$(sort $(wildcard $(HERE)/*.c $(HERE)/cases/*.c)) \
	$(addprefix $(SIM)/,buffer check driver fixture peer work))

$(O)/weir-emu-test: $(OBJECTS)
	$(CC) $(TEST_LDFLAGS) $(CFLAGS) -o $@ $^

-include $(OBJECTS:.o=.d)
