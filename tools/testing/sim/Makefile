# SPDX-License-Identifier: GPL-2.0
# The engine in user space; see Documentation/simulator.rst.
#
#   make O=dir [check | check-long]
#
# With CROSS_COMPILE=prefix EMULATOR=program it is built for another CPU, without
# sanitizers, and runs in that emulator.

ifeq ($(O),)
$(error Name a directory to build in, with O=dir)
endif

TOP := ../../..
ENGINE := $(TOP)/drivers/infiniband/sw/weir/engine

CC := $(CROSS_COMPILE)gcc
CFLAGS ?= -O1 -g
SIM_CFLAGS := -std=gnu11 -fno-strict-aliasing -fno-omit-frame-pointer \
	-Wall -Wextra -Werror -Wmissing-prototypes -Wno-unused-parameter \
	-I. -I$(TOP)/tools/include -I$(TOP)/include -iquote $(ENGINE)/..

OBJECTS := $(patsubst %.c,$(O)/%.o,$(wildcard *.c tests/*.c chaos/*.c)) \
	$(patsubst $(ENGINE)/%.c,$(O)/engine/%.o,$(wildcard $(ENGINE)/*.c))

ifeq ($(CROSS_COMPILE),)
SIM_CFLAGS += -fsanitize=address,undefined -fno-sanitize-recover=all
LIBS := -lm -lz
else
OBJECTS += $(O)/bare/libraries.o
LIBS := -static -lm
export SIM_COMMAND := $(EMULATOR) $(O)/weir-sim
endif

ifneq ($(filter x86_64-%,$(shell $(CC) -dumpmachine)),)
OBJECTS += $(O)/clmul.o
endif

.PHONY: check check-long

$(O)/weir-sim: $(OBJECTS)
	$(CC) $(SIM_CFLAGS) $(CFLAGS) -o $@ $^ $(LIBS)

$(O)/engine/%.o: $(ENGINE)/%.c Makefile
	@mkdir -p $(@D)
	$(CC) $(SIM_CFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(O)/clmul.o: $(ENGINE)/../clmul.S Makefile
	@mkdir -p $(@D)
	$(CC) -I$(TOP)/tools/include -MMD -MP -c -o $@ $<

$(O)/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(CC) $(SIM_CFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

check: $(O)/weir-sim
	$(EMULATOR) $< -b

check-long: $(O)/weir-sim
	$(EMULATOR) $< -B -x 50

-include $(OBJECTS:.o=.d)
