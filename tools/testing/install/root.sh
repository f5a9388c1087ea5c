# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2016,SC2181
# For "run": boot from each protocol, with the initramfs of Documentation/run/boot.rst.
# "root-peer" serves a root file system that has only busybox and "root-init".

# by_boot_page BLOCK
by_boot_page()
{
	quietly ". /opt/test/tools/testing/selftests/lib/selftest.sh
		nqn=\$NVME_NQN iqn=\$ISER_IQN
		$(manual_block run/boot "$1")"
}

# The guest's logs are in its initramfs from the start, where it waits for its peer.
add_logs()
{
	install /dev/stdin "$SYSTEM/etc/initramfs-tools/scripts/init-top/logs" <<-'EOF'
	#!/bin/sh
	[ "$1" != prereqs ] || exit 0
	modprobe -a virtio_pci virtio_console 9pnet_virtio 9p
	mkdir /run/logs
	mount -t 9p -o trans=virtio logs /run/logs
	until [ -e /run/logs/serving ]; do sleep 2; done
	EOF
	printf '%s\n' virtio_{pci,console} 9pnet_virtio 9p ext4 >"$SYSTEM/etc/initramfs-tools/modules"
	printf '%s\n' MODULES=list COMPRESS=gzip COMPRESSLEVEL=1 RESUME=none \
		>"$SYSTEM/etc/initramfs-tools/conf.d/small"
}

not_unless_asked()
{
	add_logs
	touch "$SYSTEM/boot/initrd.img-$FIRST"
	by_boot_page update
	expect "our modules" "$(inside "lsinitramfs /boot/initrd.img-$FIRST" | grep 'weir.*ko' ||
		true)" = ""
	by_boot_page links
	prints "needs the module weir_soft" not inside "mkinitramfs -o /tmp/initrd $SECOND"
	prints "needs the module weir_soft" inside \
		"version=5.15.0-1-amd64 /usr/share/initramfs-tools/hooks/weir"
}

# boots_from PROTOCOL BLOCK
boots_from()
{
	add_logs
	rm -f "$SYSTEM"/etc/initramfs-tools/scripts/local-top/*
	by_boot_page "$1"
	by_boot_page update
	WEIR_PROTOCOL=$1 run_guests --logs "$DIR/$1" --peer "$TOP/tools/testing/install/root-peer" \
		--initrd "$SYSTEM/boot/initrd.img-$FIRST" --append net.ifnames=0 \
		--append "$(manual_block run/boot ip) $(manual_block run/boot "$2")" true
}

way_root()
{
	check "root: the packages install" install_packages
	(($? == 0)) || return
	check "root: the initramfs has no modules unless asked, and never lacks them then" \
		not_unless_asked
	check "root: root and swap on NFS/RDMA" boots_from nfs nfs-root
	check "root: root and swap on NVMe-oF" boots_from nvme disk-root
	check "root: root and swap on iSER" boots_from iser disk-root
}
