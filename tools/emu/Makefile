# SPDX-License-Identifier: GPL-2.0
# weir-emu; see Documentation/pci.rst.
#
#   make O=dir [all | install | uninstall | check]

ifeq ($(O),)
$(error Name a directory to build in, with O=dir)
endif

TOP := ../..
ENGINE := $(TOP)/drivers/infiniband/sw/weir/engine

PKG_CONFIG ?= pkg-config
prefix ?= /usr
bindir ?= $(prefix)/bin
mandir ?= $(prefix)/share/man

PACKAGES := json-c zlib
ifneq ($(MAKECMDGOALS),uninstall)
ifneq ($(shell $(PKG_CONFIG) --exists $(PACKAGES) && echo found),found)
$(error weir-emu needs json-c and zlib (Debian, Ubuntu: libjson-c-dev zlib1g-dev pkgconf))
endif
endif

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wmissing-prototypes -Wno-unused-parameter $(WERROR)
EMU_FLAGS := -std=gnu11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -I. -I$(TOP)/tools/include \
	-I$(TOP)/include -I$(ENGINE)/.. $(shell $(PKG_CONFIG) --cflags $(PACKAGES))
COMPILE = $(CC) $(EMU_FLAGS) -fno-strict-aliasing $(WARNINGS) $(CPPFLAGS) $(CFLAGS) \
	-MMD -MP -c -o $@ $<

SOURCES := $(wildcard *.c)
OBJECTS := $(SOURCES:%.c=$(O)/%.o) \
	$(patsubst $(ENGINE)/%.c,$(O)/engine/%.o,$(wildcard $(ENGINE)/*.c))
ifneq ($(filter x86_64-%,$(shell $(CC) -dumpmachine)),)
OBJECTS += $(O)/clmul.o
endif

.PHONY: all install uninstall check

all: $(O)/weir-emu

$(O)/weir-emu: $(OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(shell $(PKG_CONFIG) --libs $(PACKAGES))

$(O)/engine/%.o: $(ENGINE)/%.c Makefile
	@mkdir -p $(@D)
	$(COMPILE)

$(O)/clmul.o: $(ENGINE)/../clmul.S Makefile
	@mkdir -p $(@D)
	$(COMPILE)

$(O)/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(COMPILE)

install: all
	install -D -t "$(DESTDIR)$(bindir)" $(O)/weir-emu
	install -D -m 644 -t "$(DESTDIR)$(mandir)/man1" weir-emu.1

uninstall:
	rm -f "$(DESTDIR)$(bindir)/weir-emu" "$(DESTDIR)$(mandir)/man1/weir-emu.1"

# sparse's own atomic built-ins take no little-endian type, and it knows no CPUs.
check: all
	sparse -Wsparse-error $(EMU_FLAGS) '-D__atomic_load_n(p, order)=(*(p))' \
		'-D__atomic_store_n(p, value, order)=(*(p) = (value))' \
		'-D__builtin_cpu_supports(feature)=1' $(SOURCES)
	! groff -man -ww -z weir-emu.1 2>&1 | grep .

-include $(OBJECTS:.o=.d)
