# SPDX-License-Identifier: GPL-2.0
# The engine in user space; see Documentation/develop/simulator.rst.
#
#   make O=dir [check [CASES=patterns] | check-long]
#
# With CROSS_COMPILE=prefix EMULATOR=program it is built for another CPU, without
# sanitizers, and runs in that emulator.

include ../program.mk

CC := $(CROSS_COMPILE)gcc
CFLAGS ?= -O1 -g
TEST_CFLAGS += -fno-omit-frame-pointer

OBJECTS := $(call objects,$(O),$(wildcard $(addprefix $(HERE)/,*.c tests/*.c chaos/*.c)) \
	$(LIB_SOURCES) $(MODEL_SOURCES) $(HOST_SOURCES) $(ENGINE_SOURCES) $(CLMUL_SOURCES))

# tests/chains.c counts the engine's work.
$(O)/$(SOFT)/%.o: TEST_CFLAGS += -fsanitize-coverage=trace-pc

ifeq ($(CROSS_COMPILE),)
TEST_CFLAGS += -fsanitize=address,undefined -fno-sanitize-recover=all
LIBS := -lm -lz
else
OBJECTS += $(call objects,$(O),$(HERE)/bare/libraries.c)
LIBS := -static -lm
export SIM_COMMAND := $(EMULATOR) $(O)/weir-sim
endif

.PHONY: check check-long

$(O)/weir-sim: $(OBJECTS)
	$(CC) $(TEST_CFLAGS) $(CFLAGS) -o $@ $^ $(LIBS)

check: $(O)/weir-sim
	$(EMULATOR) $< -b $(CASES:%='%')

check-long: $(O)/weir-sim
	$(EMULATOR) $< -B -x 50

-include $(OBJECTS:.o=.d)
