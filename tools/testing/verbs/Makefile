# SPDX-License-Identifier: GPL-2.0
# The tests of user-space verbs; see Documentation/testing.rst.
#
#   make O=dir PROVIDER=dir

ifeq ($(and $(O),$(PROVIDER)),)
$(error Name a directory to build in with O=dir, and the provider's with PROVIDER=dir)
endif

TOP := ../../..

CC := gcc
CFLAGS ?= -Og -g
TEST_CFLAGS := -std=gnu11 -D_GNU_SOURCE -pthread -fno-strict-aliasing \
	-Wall -Wextra -Werror -Wmissing-prototypes -Wno-unused-parameter \
	-Wno-missing-field-initializers -DPROGRAM_PATH='"$(O)/weir-verbs-test"' \
	-I. -I$(PROVIDER)/include -I$(TOP)/tools/include -I$(TOP)/include \
	-I$(TOP)/include/uapi

OBJECTS := $(patsubst %.c,$(O)/%.o,$(sort $(wildcard *.c cases/*.c)))

$(O)/weir-verbs-test: $(OBJECTS)
	$(CC) $(TEST_CFLAGS) $(CFLAGS) -o $@ $^ -L$(PROVIDER)/lib -lweir -lrdmacm -libverbs

$(O)/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(CC) $(TEST_CFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

-include $(OBJECTS:.o=.d)
