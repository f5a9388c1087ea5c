# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The kernel's SCSI target, which iSER and SRP share.

LIO=/sys/kernel/config/target
LIO_DISK=$LIO/core/fileio_0/disk

# lio_add_lun GROUP: make a portal group, with BACKING as its LUN 0.
lio_add_lun()
{
	modprobe target_core_file
	mount_configfs
	mkdir -p "$LIO_DISK" "$1/lun/lun_0"
	put "$LIO_DISK/control" "fd_dev_name=$BACKING,fd_dev_size=$(stat -c %s "$BACKING")"
	put "$LIO_DISK/enable" 1
	ln -s "$LIO_DISK" "$1/lun/lun_0/disk"
}

# lio_remove_lun GROUP
lio_remove_lun()
{
	rm "$1/lun/lun_0/disk"
	rmdir "$1/lun/lun_0" "$1" "${1%/*}" "$LIO_DISK" "${LIO_DISK%/*}"
}
