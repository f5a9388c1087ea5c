# SPDX-License-Identifier: GPL-2.0
# weir-links, with its unit, its udev rule and its part of the initramfs; see
# Documentation/run/install.rst.
#
#   make install | uninstall

prefix ?= /usr
sbindir ?= $(prefix)/sbin
mandir ?= $(prefix)/share/man
unitdir ?= $(prefix)/lib/systemd/system
rulesdir ?= $(prefix)/lib/udev/rules.d
initramfsdir ?= $(prefix)/share/initramfs-tools

CONFIG = $(DESTDIR)/etc/weir/links.conf
UNIT = $(DESTDIR)$(unitdir)/weir-links.service
# The unit is always enabled, and the file is the one switch for it and for udev.
WANTS = $(DESTDIR)$(unitdir)/multi-user.target.wants
RULE = $(DESTDIR)$(rulesdir)/90-weir-links.rules
HOOK = $(DESTDIR)$(initramfsdir)/hooks/weir
PREMOUNT = $(DESTDIR)$(initramfsdir)/scripts/init-premount
SCRIPT = $(PREMOUNT)/weir

# $(call fill_in,TEMPLATE,FILE[,MODE])
fill_in = sed 's|@sbindir@|$(sbindir)|' $(1) | install -D -m $(or $(3),644) /dev/stdin "$(2)"

.PHONY: all install uninstall

all:

install:
	install -D -t "$(DESTDIR)$(sbindir)" weir-links
	install -D -m 644 -t "$(DESTDIR)$(mandir)/man8" weir-links.8
	$(call fill_in,90-weir-links.rules.in,$(RULE))
	$(call fill_in,weir-links.service.in,$(UNIT))
	$(call fill_in,initramfs-hook.in,$(HOOK),755)
	install -D initramfs-script "$(SCRIPT)"
	install -d "$(WANTS)"
	ln -sf ../weir-links.service "$(WANTS)"
	test -e "$(CONFIG)" || install -D -m 644 links.conf "$(CONFIG)"

uninstall:
	rm -f "$(DESTDIR)$(sbindir)/weir-links" "$(DESTDIR)$(mandir)/man8/weir-links.8" \
		"$(RULE)" "$(UNIT)" "$(WANTS)/weir-links.service" "$(HOOK)" "$(SCRIPT)"
	test ! -d "$(PREMOUNT)" || rmdir --ignore-fail-on-non-empty "$(PREMOUNT)"
	@if test -e "$(CONFIG)" && ! cmp -s links.conf "$(CONFIG)"; then \
		echo "Keeping $(CONFIG), which has been edited."; \
	elif test -e "$(CONFIG)"; then \
		rm "$(CONFIG)" && rmdir --ignore-fail-on-non-empty "$(DESTDIR)/etc/weir"; \
	fi
