# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# In a guest: making the kernel's allocations fail, and finding those that it lost.

DEBUGFS=/sys/kernel/debug

mount_debugfs()
{
	grep -q " $DEBUGFS " /proc/mounts || mount -t debugfs debugfs "$DEBUGFS"
}

can_inject_faults()
{
	[[ -e /proc/self/fail-nth ]]
}

# From now on fail-nth counts every allocation, and a fault logs nothing.
allow_faults()
{
	local kind

	mount_debugfs
	for kind in failslab fail_page_alloc fail_usercopy; do
		echo 0 >"$DEBUGFS/$kind/verbose"
	done
	echo N >"$DEBUGFS/failslab/ignore-gfp-wait"
	echo N >"$DEBUGFS/fail_page_alloc/ignore-gfp-wait"
	echo N >"$DEBUGFS/fail_page_alloc/ignore-gfp-highmem"
	echo 0 >"$DEBUGFS/fail_page_alloc/min-order"
}

can_find_leaks()
{
	mount_debugfs
	{ echo scan=off >"$DEBUGFS/kmemleak"; } 2>/dev/null
}

# Linux's own leaks, by a function in their backtraces.
LINUX_LEAKS=(
	# KUnit never drops the address space that it makes for a test.
	kunit_vm_mmap
)

# kmemleak reports an object that two scans found lost, once it is 5 seconds old.
leaks()
{
	echo scan >"$DEBUGFS/kmemleak"
	sleep 5
	echo scan >"$DEBUGFS/kmemleak"
	awk -v RS='unreferenced object' -v known="$(IFS='|' && echo "${LINUX_LEAKS[*]}")" '
		NR > 1 && $0 !~ " (" known ")[+.]" { printf "%s%s", RS, $0 }' "$DEBUGFS/kmemleak"
	# Or the end of a guest would report them again.
	echo clear >"$DEBUGFS/kmemleak"
}

no_leaks()
{
	can_find_leaks || skip "this kernel has no kmemleak"
	expect "leaks" "$(leaks)" = ""
}

# The bytes of slab in use. Shrinking a cache empties its part of KASAN's quarantine.
slab_bytes()
{
	local cache

	for cache in /sys/kernel/slab/*; do
		[[ -L $cache ]] || echo 1 >"$cache/shrink"
	done
	awk 'NR > 2 { sum += $2 * $4 } END { print sum }' /proc/slabinfo
}
