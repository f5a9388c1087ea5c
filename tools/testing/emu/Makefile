# SPDX-License-Identifier: GPL-2.0
# The tests of weir-emu that need no guest; see Documentation/testing.rst.
#
#   make O=dir

ifeq ($(O),)
$(error Name a directory to build in, with O=dir)
endif

TOP := ../../..

CC := gcc
CFLAGS ?= -g
# The linker drops what only the simulator can run. ASan's library prints stacks.
TEST_CFLAGS := -std=gnu11 -D_GNU_SOURCE -fno-strict-aliasing -ffunction-sections \
	-Wall -Wextra -Werror -Wmissing-prototypes -Wno-unused-parameter \
	-Wno-missing-field-initializers -I. -I$(TOP)/tools/include -I$(TOP)/include
TEST_LDFLAGS := -Wl,--gc-sections -fsanitize=address
COMPILE = $(CC) $(TEST_CFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

OBJECTS := $(patsubst %.c,$(O)/%.o,$(sort $(wildcard *.c cases/*.c))) \
	$(patsubst %,$(O)/sim/%.o,buffer check driver fixture peer)

$(O)/weir-emu-test: $(OBJECTS)
	$(CC) $(TEST_LDFLAGS) $(CFLAGS) -o $@ $^

$(O)/sim/%.o: ../sim/%.c Makefile
	@mkdir -p $(@D)
	$(COMPILE)

$(O)/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(COMPILE)

-include $(OBJECTS:.o=.d)
