# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# A guest that is short of memory.

FREE_MIB=48
# KASAN's quarantine and kmemleak's records come and go by more than that.
[[ $(guest_kernel) != debug ]] || FREE_MIB=96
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

# KASAN's quarantine keeps each freed packet, and only an allocation that may sleep trims
# it. Write-back makes none, so this program does, and must itself never wait for a disk.
trim_quarantine()
{
	daemon trimmer python3 -uc "$(cat <<-'EOF'
	import ctypes, os, time

	MCL_CURRENT_AND_FUTURE, PR_SET_IO_FLUSHER = 3, 57
	libc = ctypes.CDLL(None)
	assert libc.mlockall(MCL_CURRENT_AND_FUTURE) == 0
	assert libc.prctl(PR_SET_IO_FLUSHER, *map(ctypes.c_ulong, (1, 0, 0, 0))) == 0
	print("trimming")
	while True:
	    os.close(os.eventfd(0))
	    time.sleep(0.2)
	EOF
	)"
	defer stop_daemon trimmer
	eventually grep -qsx trimming "/run/logs/$HOSTNAME.trimmer"
}

# tighten_memory KIB: with so small a reserve, atomic allocations can fail.
tighten_memory()
{
	local reserve=$1

	if [[ $(guest_kernel) == debug ]]; then
		reserve=16384
		trim_quarantine
	fi
	[[ ! -e /sys/kernel/mm/transparent_hugepage ]] ||
		put /sys/kernel/mm/transparent_hugepage/enabled never
	put /proc/sys/vm/min_free_kbytes "$reserve"
	# A ratio would take a minute to follow the ballast down.
	put /proc/sys/vm/dirty_bytes $((FREE_MIB * MIB / 4))
	mkdir "$BALLAST"
	mount -t tmpfs -o size=100%,huge=always,noswap ballast "$BALLAST" 2>/dev/null ||
		mount -t ramfs ballast "$BALLAST"
	defer umount "$BALLAST"
}

# Take all but FREE_MIB, until the case ends. Where tmpfs always swaps, ramfs must do, and
# that is slower to fill.
add_ballast()
{
	local mib

	put /proc/sys/vm/drop_caches 3
	defer rm "$BALLAST/file"
	mib=$(($(memory meminfo MemFree 'Active(file)' 'Inactive(file)') / 1024 - FREE_MIB))
	if [[ $(stat -f -c %T "$BALLAST") == tmpfs ]]; then
		fallocate -l "${mib}M" "$BALLAST/file"
	else
		dd if=/dev/zero of="$BALLAST/file" bs=1M count="$mib" status=none
	fi
}

nothing_failed()
{
	expect "OOM kills" "$(memory vmstat oom_kill)" -eq 0
	not kernel_said "page allocation failure"
	echo "direct reclaims: $(memory vmstat allocstall_{dma32,normal,movable})"
}
