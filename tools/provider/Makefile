# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# The libibverbs provider; see Documentation/program/user-space.rst.
#
#   make O=dir [RDMA_CORE_SRC=dir] [all | install | uninstall | check]
#
# $(O)/lib, include and bin can be used where they are.

ifeq ($(O),)
$(error Name a directory to build in, with O=dir)
endif

TOP := ../..
VERSION := $(shell sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' $(TOP)/dkms.conf)
SONAME := libweir.so.1

PKG_CONFIG ?= pkg-config
prefix ?= /usr
includedir ?= $(prefix)/include
mandir ?= $(prefix)/share/man
docdir ?= $(prefix)/share/doc/weir
sysconfdir ?= /etc
# libibverbs looks for providers below its own directory.
libdir ?= $(shell $(PKG_CONFIG) --variable=libdir libibverbs)
export PKG_CONFIG

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wmissing-prototypes -Wno-unused-parameter $(WERROR)
VERBS_CFLAGS = $(shell $(PKG_CONFIG) --cflags libibverbs)
VERBS_LIBS = $(shell $(PKG_CONFIG) --libs libibverbs)
PROVIDER_FLAGS = -std=gnu11 -D_GNU_SOURCE -I$(TOP)/tools/include -I$(TOP)/include \
	-I$(TOP)/include/uapi -isystem $(O)/rdma-core/include $(VERBS_CFLAGS:-I%=-isystem %)

SOURCES := $(wildcard *.c)
OBJECTS := $(SOURCES:%.c=$(O)/%.o)
LIBRARY := $(O)/lib/$(SONAME)
HEADER := $(O)/include/infiniband/weirdv.h
EXAMPLE := $(O)/bin/weirdv-echo

.PHONY: all install uninstall check FORCE

all: $(LIBRARY) $(HEADER) $(EXAMPLE)

# It sets PABI and RELEASE, and changes when the installed libibverbs does.
CONFIG := $(O)/rdma-core/config.mk
ifneq ($(MAKECMDGOALS),uninstall)
include $(CONFIG)
endif
ifndef MAKE_RESTARTS
$(CONFIG): FORCE
	@./private-headers $(@D)
endif

$(O)/%.o: %.c $(CONFIG) Makefile
	$(CC) $(PROVIDER_FLAGS) -fPIC -fno-strict-aliasing $(WARNINGS) $(CPPFLAGS) \
		$(CFLAGS) -MMD -MP -c -o $@ $<

$(LIBRARY): $(OBJECTS) libweir.map
	@mkdir -p $(@D)
	$(CC) -shared -pthread -Wl,-soname,$(SONAME),--version-script=libweir.map,-z,defs \
		$(CFLAGS) $(LDFLAGS) -o $@ $(OBJECTS) $(VERBS_LIBS) -ldl
	ln -sf $(SONAME) $(@D)/libweir.so
	ln -sf $(SONAME) $(@D)/libweir-rdmav$(PABI).so

$(HEADER): weirdv.h
	install -D -m 644 $< $@

$(EXAMPLE): example/echo.c $(HEADER) $(LIBRARY)
	@mkdir -p $(@D)
	$(CC) -I$(O)/include $(VERBS_CFLAGS) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) \
		-Wl,-rpath,'$$ORIGIN/../lib' -o $@ $< -L$(O)/lib -lweir $(VERBS_LIBS)

# A libibverbs with another private interface looks for a file that is not there,
# and prints its name. That name is our only way to tell the user why.
DRIVER = weir-built-for-rdma-core-$(RELEASE)

# Also the links that were made for an earlier libibverbs
PLUGINS = "$(DESTDIR)$(libdir)"/libibverbs/libweir-*.so

install: all
	rm -f $(PLUGINS)
	install -d "$(DESTDIR)$(libdir)/libibverbs" "$(DESTDIR)$(libdir)/pkgconfig" \
		"$(DESTDIR)$(sysconfdir)/libibverbs.d"
	install -m 644 $(LIBRARY) "$(DESTDIR)$(libdir)"
	ln -sf $(SONAME) "$(DESTDIR)$(libdir)/libweir.so"
	for name in weir $(DRIVER); do \
		ln -sf ../$(SONAME) \
			"$(DESTDIR)$(libdir)/libibverbs/lib$$name-rdmav$(PABI).so" || exit; \
	done
	echo 'driver $(DRIVER)' | \
		install -m 644 /dev/stdin "$(DESTDIR)$(sysconfdir)/libibverbs.d/weir.driver"
	sed 's|@libdir@|$(libdir)|; s|@includedir@|$(includedir)|; s|@version@|$(VERSION)|' \
		libweir.pc.in | \
		install -m 644 /dev/stdin "$(DESTDIR)$(libdir)/pkgconfig/libweir.pc"
	install -D -m 644 -t "$(DESTDIR)$(includedir)/infiniband" weirdv.h
	install -D -m 644 -t "$(DESTDIR)$(docdir)/examples" example/*.c
	install -D -m 644 -t "$(DESTDIR)$(mandir)/man7" man/*.7
	install -D -m 644 -t "$(DESTDIR)$(mandir)/man3" man/*.3
	ln -sf weirdv_query_device.3 "$(DESTDIR)$(mandir)/man3/weirdv_is_supported.3"
	ln -sf weirdv_wr_cqe_wait.3 "$(DESTDIR)$(mandir)/man3/weirdv_wr_send_enable.3"
	ln -sf weirdv_wr_cqe_wait.3 "$(DESTDIR)$(mandir)/man3/weirdv_wr_recv_enable.3"

uninstall:
	@test -n "$(libdir)" || { echo "Install libibverbs-dev, or name libdir=dir." >&2; exit 1; }
	rm -f $(PLUGINS) "$(DESTDIR)$(libdir)/$(SONAME)" "$(DESTDIR)$(libdir)/libweir.so" \
		"$(DESTDIR)$(libdir)/pkgconfig/libweir.pc" \
		"$(DESTDIR)$(sysconfdir)/libibverbs.d/weir.driver" \
		"$(DESTDIR)$(includedir)/infiniband/weirdv.h" \
		"$(DESTDIR)$(mandir)"/man[37]/weirdv*.[37] \
		$(patsubst example/%,"$(DESTDIR)$(docdir)/examples/%",$(wildcard example/*.c))
	for dir in "$(DESTDIR)$(docdir)/examples" "$(DESTDIR)$(docdir)"; do \
		test ! -d "$$dir" || rmdir --ignore-fail-on-non-empty "$$dir" || exit; \
	done

# sparse's own atomic built-ins take no little-endian type.
check: all
	sparse -Wsparse-error $(PROVIDER_FLAGS) '-D__atomic_load_n(p, order)=(*(p))' \
		'-D__atomic_store_n(p, value, order)=(*(p) = (value))' $(SOURCES)
	! groff -man -ww -z man/* 2>&1 | grep .

-include $(OBJECTS:.o=.d)
