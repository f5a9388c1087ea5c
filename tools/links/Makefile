# SPDX-License-Identifier: GPL-2.0
# weir-links, with its unit and its udev rule; see Documentation/run/install.rst.
#
#   make install | uninstall

prefix ?= /usr
sbindir ?= $(prefix)/sbin
mandir ?= $(prefix)/share/man
unitdir ?= $(prefix)/lib/systemd/system
rulesdir ?= $(prefix)/lib/udev/rules.d

CONFIG = $(DESTDIR)/etc/weir/links.conf
UNIT = $(DESTDIR)$(unitdir)/weir-links.service
# The unit is always enabled, and the file is the one switch for it and for udev.
WANTS = $(DESTDIR)$(unitdir)/multi-user.target.wants
RULE = $(DESTDIR)$(rulesdir)/90-weir-links.rules

fill_in = sed 's|@sbindir@|$(sbindir)|' $(1) | install -D -m 644 /dev/stdin "$(2)"

.PHONY: all install uninstall

all:

install:
	install -D -t "$(DESTDIR)$(sbindir)" weir-links
	install -D -m 644 -t "$(DESTDIR)$(mandir)/man8" weir-links.8
	$(call fill_in,90-weir-links.rules.in,$(RULE))
	$(call fill_in,weir-links.service.in,$(UNIT))
	install -d "$(WANTS)"
	ln -sf ../weir-links.service "$(WANTS)"
	test -e "$(CONFIG)" || install -D -m 644 links.conf "$(CONFIG)"

uninstall:
	rm -f "$(DESTDIR)$(sbindir)/weir-links" "$(DESTDIR)$(mandir)/man8/weir-links.8" \
		"$(RULE)" "$(UNIT)" "$(WANTS)/weir-links.service"
	@if test -e "$(CONFIG)" && ! cmp -s links.conf "$(CONFIG)"; then \
		echo "Keeping $(CONFIG), which has been edited."; \
	elif test -e "$(CONFIG)"; then \
		rm "$(CONFIG)" && rmdir --ignore-fail-on-non-empty "$(DESTDIR)/etc/weir"; \
	fi
