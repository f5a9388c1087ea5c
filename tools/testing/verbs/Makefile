# SPDX-License-Identifier: GPL-2.0
# The tests of user-space verbs; see Documentation/develop/testing.rst.
#
#   make O=dir PROVIDER=dir

include ../program.mk

ifeq ($(PROVIDER),)
$(error Name the provider's build directory, with PROVIDER=dir)
endif

CFLAGS ?= -Og -g
TEST_CFLAGS += -pthread -DPROGRAM_PATH='"$(O)/weir-verbs-test"' -I$(PROVIDER)/include

OBJECTS := $(call objects,$(O),$(sort $(wildcard $(HERE)/*.c $(HERE)/cases/*.c)) \
	$(LIB_SOURCES) $(LIB)/clock.c $(LIB)/thread.c $(LIB)/ibv/qp.c)

$(O)/weir-verbs-test: $(OBJECTS)
	$(CC) $(TEST_CFLAGS) $(CFLAGS) -o $@ $^ -L$(PROVIDER)/lib -lweir -lrdmacm -libverbs

-include $(OBJECTS:.o=.d)
