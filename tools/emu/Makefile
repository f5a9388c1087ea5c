# SPDX-License-Identifier: GPL-2.0
# weir-emu; see Documentation/run/pci.rst.
#
#   make O=dir [all | install | uninstall | check]

ifeq ($(O),)
$(error Name a directory to build in, with O=dir)
endif

TOP := ../..
include $(TOP)/tools/lib/engine/engine.mk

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
EMU_FLAGS := -I. $(ENGINE_FLAGS) -D_FILE_OFFSET_BITS=64 -DWEIR_VECTOR_CRC \
	$(shell $(PKG_CONFIG) --cflags $(PACKAGES))
COMPILE = $(CC) $(EMU_FLAGS) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

SOURCES := $(wildcard $(TOP)/tools/emu/*.c)
OBJECTS := $(call objects,$(O),$(SOURCES) $(ENGINE_SOURCES) $(CLMUL_SOURCES))

.PHONY: all install uninstall check

all: $(O)/weir-emu

$(O)/weir-emu: $(OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(shell $(PKG_CONFIG) --libs $(PACKAGES))

$(O)/%.o: $(TOP)/%.c Makefile
	@mkdir -p $(@D)
	$(COMPILE)

$(O)/%.o: $(TOP)/%.S Makefile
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
		'-D__builtin_cpu_supports(feature)=1' '-D__builtin_cpu_init()=' \
		$(SOURCES) $(TOP)/tools/lib/engine/*.c
	! groff -man -ww -z weir-emu.1 2>&1 | grep .

-include $(OBJECTS:.o=.d)
