# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Moving data through a storage protocol, and comparing it at both ends.
#
# A protocol P (nfs, iser, srp or nvme) has four functions. P_serve ADDRESS
# exports the file BACKING, and P_connect ADDRESS [OPTION...] makes it appear as
# REMOTE; P_disconnect and P_stop undo them.

# shellcheck disable=SC2034 # for the protocols, of which two also take tcp
TRANSPORT=rdma
# With 1, BACKING is a disk that has T10 protection, and its server passes that on.
PROTECTED=0
EXPORT=/run/export
BACKING=$EXPORT/data
REMOTE=/run/remote
MIB=$((1024 * 1024))

mount_configfs()
{
	mountpoint -q /sys/kernel/config || mount -t configfs none /sys/kernel/config
}

make_backing()
{
	mkdir -p "$EXPORT"
	[[ -b $BACKING ]] || truncate -s ">64M" "$BACKING"
}

# serve PROTOCOL ADDRESS, until the case ends.
serve()
{
	server make_backing
	server "$1_serve" "$2"
	defer server "$1_stop"
}

# attach PROTOCOL ADDRESS [OPTION...]: serve and connect, until the case ends.
attach()
{
	local protocol=$1

	shift
	serve "$protocol" "$1"
	client "${protocol}_connect" "$@"
	defer client "${protocol}_disconnect"
	is_as_asked "$protocol"
}

# load_unmodified MODULE: the kernel's own, in place of the converted one that hides it.
load_unmodified()
{
	modprobe "$1"
	rmmod "$1"
	insmod "$(find -L "/lib/modules/$(uname -r)/kernel" -name "$1.ko")"
}

# With WEIR_CONVERTED, the client of the protocol must be one that uses our core.
is_as_asked()
{
	local -A modules=([nfs]=rpcrdma [iser]=ib_iser [nvme]=nvme_rdma)

	[[ -z ${WEIR_CONVERTED:-} || -e /sys/module/ib_core_ext/holders/${modules[$1]} ]] ||
		fail "${modules[$1]} is not the converted one"
}

# apart PROTOCOL CMD...: run CMD with a BACKING and a REMOTE that are that
# protocol's alone, so that several can be attached at once.
apart()
{
	local BACKING=$EXPORT/$1 REMOTE=/run/remote-$1

	"${@:2}"
}

# attach_apart PROTOCOL ADDRESS [OPTION...]: like "attach", within this guest.
attach_apart()
{
	serve_apart "$1" "$2"
	apart "$1" "$1_connect" "${@:2}"
	defer apart "$1" "$1_disconnect"
	is_as_asked "$1"
}

serve_apart()
{
	apart "$1" make_backing
	apart "$1" "$1_serve" "$2"
	defer apart "$1" "$1_stop"
}

# use_disk PATTERN: point REMOTE at the disk whose sysfs directory matches.
use_disk()
{
	local disk

	disk=$(compgen -G "$1") && [[ -b /dev/${disk##*/} ]] &&
		ln -sfn "/dev/${disk##*/}" "$REMOTE" && : <"$REMOTE"
} 2>/dev/null

# checksum FILE BYTES BLOCK-SIZE [DD-FLAG]
checksum()
{
	dd if="$1" count="$2" bs="$3" iflag="count_bytes${4:+,$4}" status=none |
		md5sum
}

# scribble FILE BYTES BLOCK-SIZE [DD-FLAG]: write new random data, and print its
# checksum.
scribble()
{
	head -c "$2" /dev/urandom >/run/pattern
	dd if=/run/pattern of="$1" bs="$3" ${4:+"oflag=$4"} conv=notrunc,fsync \
		status=none
	md5sum </run/pattern
}

# write_and_compare BYTES BLOCK-SIZE. Direct I/O keeps the client's cache out of
# it, and makes each block one request.
write_and_compare()
{
	local sent stored

	sent=$(client scribble "$REMOTE" "$1" "$2" direct)
	stored=$(server checksum "$BACKING" "$1" 1M)
	expect "checksum of the server's file" "$stored" = "$sent"
}

# read_and_compare BYTES BLOCK-SIZE
read_and_compare()
{
	local stored received

	stored=$(server scribble "$BACKING" "$1" 1M)
	received=$(client checksum "$REMOTE" "$1" "$2" direct)
	expect "checksum of what the client read" "$received" = "$stored"
}

# exchange BYTES: so much each way in large blocks, and a little in small ones.
exchange()
{
	write_and_compare "$1" 1M
	read_and_compare "$1" 1M
	write_and_compare 32768 4096
	read_and_compare 32768 4096
}

# Many requests of many sizes at once. fio reads each block back and checks it.
mixed_io()
{
	fio --name=mixed --filename="$REMOTE" --direct=1 --ioengine=libaio \
		--iodepth=16 --rw=randwrite --bsrange=4k-128k --size=4M \
		--verify=crc32c --verify_fatal=1 --verify_state_save=0 \
		--output=/run/logs/fio "$@"
}

# Keep reading and writing until "stop_load", through any error.
start_load()
{
	# shellcheck disable=SC2016 # the daemon's shell expands $1
	daemon load sh -c 'while :; do
		dd if="$1" of="$1" bs=256k count=64 iflag=direct oflag=direct \
			conv=notrunc,nocreat status=none || sleep 1
	done' load "$REMOTE"
	keeps_receiving "$CLIENT_LINK" 1000
}

stop_load()
{
	stop_daemon load
}

# The cases that every protocol must pass on the usual network, once attached.
check_storage()
{
	local name=$1

	take_readings
	check "$name: 32 MiB written in 1 MiB blocks" write_and_compare $((32 * MIB)) 1M
	check "$name: 32 MiB read in 1 MiB blocks" read_and_compare $((32 * MIB)) 1M
	check "$name: 4 KiB writes" write_and_compare "$MIB" 4096
	check "$name: 4 KiB reads" read_and_compare "$MIB" 4096
	check "$name: mixed sizes, 16 at a time" mixed_io
	check "$name: the data crossed the wire" crossed_wire $((32 * MIB))
	check "$name: memory was fast-registered" rose fast_registrations
	check "$name: the server invalidated it" rose remote_invalidations
	check "$name: completions came by interrupt" rose interrupts
	check "$name: no packet was damaged" undamaged "$CLIENT_LINK" "$SERVER_LINK"
}

reading()
{
	if [[ $1 == interrupts ]]; then
		interrupts weir
	else
		counter "$CLIENT_LINK" "$1"
	fi
}

take_readings()
{
	local name

	declare -gA readings
	[[ $PROVIDER == weir ]] || return 0
	for name in fast_registrations remote_invalidations interrupts; do
		readings[$name]=$(reading "$name")
	done
}

# Each of the 64 large blocks needs a registration, an invalidation and an
# interrupt at the least.
rose()
{
	local now

	needs_weir
	now=$(reading "$1")
	expect "$1" $((now - readings[$1])) -ge 64
	echo "$1: $((now - readings[$1]))"
}
