# SPDX-License-Identifier: GPL-2.0
# weir-vm, with the source that it builds for its guest; see
# Documentation/program/testing.rst.
#
#   make install | uninstall

prefix ?= /usr
bindir ?= $(prefix)/bin
datadir ?= $(prefix)/share
mandir ?= $(datadir)/man

SOURCE = $(DESTDIR)$(datadir)/weir/vm
PARTS := Kbuild Makefile dkms.conf drivers include samples scripts \
	$(addprefix tools/,fault include links provider vm testing/lab testing/modules)

.PHONY: all install uninstall

all:

install:
	rm -rf "$(SOURCE)"
	install -d "$(SOURCE)" "$(DESTDIR)$(bindir)"
	cd ../.. && find $(PARTS) -type f ! -name '.*' ! -name '*.o' ! -name '*.ko' \
		! -name '*.mod*' ! -name '*.pyc' ! -name modules.order -print0 | \
		tar -c --null -T - | tar -x --no-same-owner -C "$(SOURCE)"
	chmod -R a+rX,go-w "$(SOURCE)"
	ln -sfr "$(SOURCE)/tools/vm/weir-vm" "$(DESTDIR)$(bindir)/weir-vm"
	install -D -m 644 -t "$(DESTDIR)$(mandir)/man1" weir-vm.1

uninstall:
	rm -rf "$(SOURCE)"
	rm -f "$(DESTDIR)$(bindir)/weir-vm" "$(DESTDIR)$(mandir)/man1/weir-vm.1"
	test ! -d "$(DESTDIR)$(datadir)/weir" || \
		rmdir --ignore-fail-on-non-empty "$(DESTDIR)$(datadir)/weir"
