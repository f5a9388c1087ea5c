#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Buffered writes of many times the free memory get through, across a reconnect.
# The servers share the guest, so both ends of the wire are short of memory. Their
# file is allocated beforehand, and write-back needs no memory for it.
# shellcheck source=tools/testing/selftests/lib/selftest.sh
. "$(dirname "$0")/lib/selftest.sh"
# shellcheck source=tools/testing/selftests/lib/connections.sh
. "$SELFTESTS/lib/connections.sh"
# With slub_debug, a page from kmalloc() would take three.
in_guest --no-debug --timeout 1800

FREE_MIB=48
# KASAN's quarantine and kmemleak's records come and go by more than that.
[[ $(guest_kernel) != debug ]] || FREE_MIB=96
# A prime number of pages, so that a misplaced page shows
CHUNK=$((257 * 4096))
CHUNKS=256
BALLAST=/run/ballast

# memory FILE NAME...: the sum of those lines of /proc/FILE.
memory()
{
	local name value sum=0

	while read -r name value _; do
		[[ " ${*:2} " != *" ${name%:} "* ]] || sum=$((sum + value))
	done <"/proc/$1"
	echo "$sum"
}

# The reserve is what a machine without huge pages has, so atomic allocations can fail.
tighten_memory()
{
	put /sys/kernel/mm/transparent_hugepage/enabled never
	put /proc/sys/vm/min_free_kbytes 4096
	# A ratio would take a minute to follow the ballast down.
	put /proc/sys/vm/dirty_bytes $((FREE_MIB * MIB / 4))
	modprobe sch_netem
	mkfifo /run/gate
	mkdir "$BALLAST"
	mount -t tmpfs -o size=100%,huge=always ballast "$BALLAST"
	defer umount "$BALLAST"
}

# Take all but FREE_MIB, until the case ends.
add_ballast()
{
	put /proc/sys/vm/drop_caches 3
	defer rm "$BALLAST/file"
	fallocate -l "$(($(memory meminfo MemFree 'Active(file)' 'Inactive(file)') / 1024 - FREE_MIB))M" \
		"$BALLAST/file"
}

# chunks [FILE]: the data, with FILE read half-way through.
chunks()
{
	local half=()

	while ((${#half[@]} < CHUNKS / 2)); do
		half+=(/run/chunk)
	done
	cat "${half[@]}" "$@" "${half[@]}"
}

is_dirty()
{
	(($(memory meminfo Dirty Writeback) >= 1024))
}

mend_wire()
{
	[[ $(tc qdisc show dev veth0) != *netem* ]] || tc qdisc del dev veth0 root
}

# The wire is cut half-way, until the connection breaks. So the next one is made while
# memory is full of pages that wait for it.
write_across_reconnect()
{
	local established writer

	established=$(connections)
	all_connected "$established" "$1"
	chunks /run/gate 1<>"$REMOTE-$1" &
	writer=$!
	defer mend_wire
	# Opening the gate waits for the writer, and the writer waits for it to close.
	tc qdisc add dev veth0 root netem loss 100% 3>/run/gate
	every 1 all_broken "$established"
	every 1 is_dirty
	echo "at the reconnect: $(memory meminfo MemFree) KiB free," \
		"$(memory meminfo Dirty Writeback) KiB waiting for write-back"
	mend_wire
	wait "$writer"
	sync "$REMOTE-$1"
	all_connected "$(connections)" "$1"
}

write_back()
{
	local bytes=$((CHUNKS * CHUNK)) reclaimed

	mkdir -p "$EXPORT"
	defer rm "$EXPORT/$1"
	fallocate -l "$bytes" "$EXPORT/$1"
	attach_impatiently "$1"
	head -c "$CHUNK" /dev/urandom >/run/chunk
	add_ballast

	reclaimed=$(memory vmstat pgsteal_file)
	write_across_reconnect "$1"
	reclaimed=$((($(memory vmstat pgsteal_file) - reclaimed) * 4096))
	echo "$((bytes / MIB)) MiB written, $((reclaimed / MIB)) MiB reclaimed"
	expect "bytes reclaimed" "$reclaimed" -ge $((bytes - 2 * FREE_MIB * MIB))
	chunks | cmp - "$EXPORT/$1"
}

nothing_failed()
{
	expect "OOM kills" "$(memory vmstat oom_kill)" -eq 0
	not kernel_said "page allocation failure"
	echo "direct reclaims: $(memory vmstat allocstall_{dma32,normal,movable})"
}

prepare add_wire 9000
prepare tighten_memory
for protocol in "${PROTOCOLS[@]}"; do
	check "$protocol: write-back with $FREE_MIB MiB of memory" write_back "$protocol"
done
check "no process was killed, and no allocation failed aloud" nothing_failed
finish
