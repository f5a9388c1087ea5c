# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The kernel's SCSI target, which iSER and SRP share.

LIO=/sys/kernel/config/target

# lio_add_lun GROUP: make a portal group, with BACKING as its LUN 0.
lio_add_lun()
{
	local kind=file control disk

	control="fd_dev_name=$BACKING,fd_dev_size=$(stat -Lc %s "$BACKING")"
	[[ ! -b $BACKING ]] || kind=iblock control=udev_path=$BACKING
	disk=$LIO/core/${kind/file/fileio}_0/disk
	modprobe "target_core_$kind"
	mount_configfs
	mkdir -p "$disk" "$1/lun/lun_0"
	put "$disk/control" "$control"
	put "$disk/enable" 1
	ln -s "$disk" "$1/lun/lun_0/disk"
}

# lio_remove_lun GROUP
lio_remove_lun()
{
	local disk

	disk=$(realpath "$1/lun/lun_0/disk")
	rm "$1/lun/lun_0/disk"
	rmdir "$1/lun/lun_0" "$1" "${1%/*}" "$disk" "${disk%/*}"
}
