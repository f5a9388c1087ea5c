# SPDX-License-Identifier: GPL-2.0
# weir-fault; see Documentation/program/testing.rst.
#
#   make O=dir [all | install | uninstall | check]

ifeq ($(O),)
$(error Name a directory to build in, with O=dir)
endif

TOP := ../..

PKG_CONFIG ?= pkg-config
prefix ?= /usr
sbindir ?= $(prefix)/sbin
mandir ?= $(prefix)/share/man

ifneq ($(MAKECMDGOALS),uninstall)
ifneq ($(shell $(PKG_CONFIG) --exists libnl-3.0 && echo found),found)
$(error weir-fault needs libnl (Debian, Ubuntu: libnl-3-dev pkgconf))
endif
endif

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wmissing-prototypes $(WERROR)
FAULT_FLAGS = -std=gnu11 -D_GNU_SOURCE -I$(TOP)/include/uapi \
	$(shell $(PKG_CONFIG) --cflags libnl-3.0)
SOURCES := $(wildcard *.c)

.PHONY: all install uninstall check

all: $(O)/weir-fault

$(O)/weir-fault: $(SOURCES) $(wildcard *.h $(TOP)/include/uapi/rdma/*.h) Makefile
	@mkdir -p $(@D)
	$(CC) $(FAULT_FLAGS) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $(SOURCES) \
		$(shell $(PKG_CONFIG) --libs libnl-3.0)

install: all
	install -D -t "$(DESTDIR)$(sbindir)" $(O)/weir-fault
	install -D -m 644 -t "$(DESTDIR)$(mandir)/man8" weir-fault.8

uninstall:
	rm -f "$(DESTDIR)$(sbindir)/weir-fault" "$(DESTDIR)$(mandir)/man8/weir-fault.8"

check: all
	sparse -Wsparse-error $(FAULT_FLAGS) $(SOURCES)
	! groff -man -ww -z weir-fault.8 2>&1 | grep .
