#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Unmodified iSER and NVMe-oF with T10 protection, to a scsi_debug disk that checks it.
# shellcheck source=tools/testing/selftests/lib/selftest.sh
. "$(dirname "$0")/lib/selftest.sh"
build_provider
in_guest --timeout 900

PROTECTED=1
BAD_SECTOR=$((0x1238))

# add_disk TYPE: it is BACKING, until the case ends.
add_disk()
{
	modprobe sd_mod
	modprobe scsi_debug dev_size_mb=8 dif="$1" dix=1 delay=0
	defer eventually rmmod scsi_debug
	REMOTE=/run/disk eventually use_disk '/sys/bus/pseudo/drivers/scsi_debug/*/*/*/*/block/*'
	BACKING=$(realpath /run/disk)
}

integrity()
{
	echo "/sys/block/$(basename "$(realpath "$REMOTE")")/integrity"
}

# The server's disk is read and written past its cache.
exchange_protected()
{
	local sent

	sent=$(scribble "$REMOTE" "$MIB" 256k direct)
	expect "checksum of the disk" "$(checksum "$BACKING" "$MIB" 1M direct)" = "$sent"
	sent=$(scribble "$BACKING" "$MIB" 1M direct)
	expect "checksum of what was read" "$(checksum "$REMOTE" "$MIB" 4096 direct)" = "$sent"
}

# carries_tuples PROTOCOL TYPE FORMAT
carries_tuples()
{
	add_disk "$2"
	attach "$1" "$SERVER_IP"
	expect format "$(<"$(integrity)/format")" = "$3"
	exchange_protected
	mixed_io --size=1M
	# Now the device makes the tuples, and strips them.
	put "$(integrity)/write_generate" 0
	put "$(integrity)/read_verify" 0
	exchange_protected
	expect "failed checks" "$(pi_errors)" -eq 0
}

pi_errors()
{
	echo $(($(counter "$CLIENT_LINK" pi_errors) + $(counter "$SERVER_LINK" pi_errors)))
}

is_writing()
{
	grep -qs ' [1-9]' /sys/block/{nvme*c*,"$(basename "$(realpath "$REMOTE")")"}/inflight
}

# The block layer has made the guards, and the link holds the request, when the bit flips.
# flipped_write SECTOR SECTORS: the bit is in BAD_SECTOR.
flipped_write()
{
	local writer

	head -c $(($2 * 512)) /dev/zero >/run/buffer
	weir_fault "$CLIENT_LINK" add drop
	python3 - "$REMOTE" $(($1 * 512)) 2>/run/write-error <<-'EOF' &
	import mmap, os, sys
	data = mmap.mmap(os.open("/run/buffer", os.O_RDWR), 0)
	os.pwrite(os.open(sys.argv[1], os.O_WRONLY | os.O_DIRECT), data, int(sys.argv[2]))
	EOF
	writer=$!
	eventually is_writing
	printf '\1' | dd of=/run/buffer bs=1 seek=$(((BAD_SECTOR - $1) * 512 + 99)) conv=notrunc \
		status=none
	weir_fault "$CLIENT_LINK" clear
	not wait "$writer"
	says "$(</run/write-error)" "Errno (84|5)"
	expect "checksum of the sector" "$(dd if="$BACKING" skip="$BAD_SECTOR" count=1 iflag=direct \
		status=none | md5sum)" = "$(head -c 512 /dev/zero | md5sum)"
}

iser_finds_the_bit()
{
	add_disk 1
	attach iser "$SERVER_IP"
	flipped_write $((BAD_SECTOR - 5)) 8
	expect_said "iser: iser_check_task_pi_status: PI error found type 0 at sector 1238 "
	exchange_protected
}

# Its messages have only the request's first sector.
nvme_finds_the_bit()
{
	add_disk 1
	attach nvme "$SERVER_IP"
	flipped_write "$BAD_SECTOR" 1
	expect_said "nvme_rdma: PI error found type 0 "
	says "$(dmesg)" "protection error, dev nvme[0-9cn]+, sector $BAD_SECTOR "
	exchange_protected
}

prepare add_wire 1500
prepare modprobe ib_iser pi_enable=1
check "iSER with type 1" carries_tuples iser 1 T10-DIF-TYPE1-IP
check "iSER with type 3" carries_tuples iser 3 T10-DIF-TYPE3-IP
check "NVMe-oF with type 1" carries_tuples nvme 1 T10-DIF-TYPE1-CRC
check "iSER reports a flipped bit with its sector" iser_finds_the_bit
check "NVMe-oF reports a flipped bit with its sector" nvme_finds_the_bit
finish
