#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Any allocation may fail. The call then fails cleanly, and works the next time.
#
#   faults.sh [REGEX]
#
# The expression chooses cases by their titles.
# shellcheck source=tools/testing/verbs/lib.sh
. "$(dirname "$0")/../verbs/lib.sh"
build_verbs_test
WEIR_KMEMLEAK=1 in_uml uml "$(short_or_long 900 7200)" "CHOICE=${1:-}"

# When the ioctl that opens a context fails, Linux frees the context without
# rdma_restrack_put(), and so never frees the calling task.
LINUX_LEAKS+=(__do_sys_clone)
# An insertion that fails halfway down leaves empty nodes, which ib_uverbs does not
# find when it frees a device's tree of methods. Weir has no radix tree.
LINUX_LEAKS+=(radix_tree_insert)

# sweep PATTERN: those cases of weir-verbs-test, as root.
sweep()
{
	local before

	before=$(holdings)
	"${VERBS_TEST[@]}" "$1" | sed -E '/^1\.\./d; s/^ok [0-9]+ //; s/^# +/  /'
	holdings_return_to "$before"
}

# sweep_module NAME BAD-PARAMETER [PARAMETER...]: what it depends on stays loaded.
sweep_module()
{
	local file

	file=$(load_module --show-depends "$1" | awk 'END { print $2 }')
	MODULE=$1 MODULE_FILE=$file BAD_PARAMETER=$2 PARAMETERS=${*:3} sweep setup/module
}

soft_function()
{
	needs_soft
	load_provider weir
	rmmod weir_soft
	sweep_module weir_soft bursts=x
	load_module weir_soft
}

new_link()
{
	needs_soft
	load_provider weir
	add_veth
	configure veth0 "$CLIENT_IP/24"
	INTERFACE=veth0 sweep setup/link
	links_left_nothing
}

# Its client makes a connection, a pool and a window while it loads.
kernel_consumer()
{
	sweep_module rdma_example blocks=x "listen=$SERVER_IP" "connect=$SERVER_IP" blocks=1
}

# mark_caches 0|1 CACHE...: for failslab's cache-filter.
mark_caches()
{
	local cache

	for cache in "${@:2}"; do
		put "$cache/failslab" "$1"
	done
}

# If __ib_open_qp() cannot allocate its struct ib_qp, Linux never frees the XRC domain.
xrc_target()
{
	defer mark_caches 0 /sys/kernel/slab/*
	mark_caches 1 /sys/kernel/slab/*
	mark_caches 0 /sys/kernel/slab/kmalloc-{512,1k}
	put "$DEBUGFS/failslab/cache-filter" Y
	defer put "$DEBUGFS/failslab/cache-filter" N
	sweep faults/xrc_target
}

# fail_often KIND PERCENT: only what cannot wait fails, as packet buffers cannot.
fail_often()
{
	put "$DEBUGFS/$1/ignore-gfp-wait" Y
	put "$DEBUGFS/$1/times" -1
	put "$DEBUGFS/$1/probability" "$2"
	defer put "$DEBUGFS/$1/ignore-gfp-wait" N
	defer put "$DEBUGFS/$1/probability" 0
}

starve()
{
	local pauses

	pauses=$(($(counter "$CLIENT_LINK" tx_no_buffer) + $(short_or_long 20 500)))
	put /sys/kernel/slab/skbuff_head_cache/failslab 1
	put "$DEBUGFS/failslab/cache-filter" Y
	defer put "$DEBUGFS/failslab/cache-filter" N
	fail_often failslab 20
	fail_often fail_page_alloc 50
	eventually has_counted "$CLIENT_LINK" tx_no_buffer "$pauses"
	eventually has_counted "$SERVER_LINK" tx_no_buffer "$pauses"
}

packet_buffers()
{
	needs_soft
	staged lifetime/bystander strictly starve
}

try()
{
	[[ ! $1 =~ ${CHOICE:-.} ]] || check "$@"
}

if ! can_inject_faults; then
	check "allocations fail" skip "this kernel has no fault injection"
	finish
fi
prepare install_for_all
prepare allow_faults
try "loading weir_soft" soft_function
try "adding a link" new_link

prepare load_provider weir
prepare add_wire 1500
prepare join veth0 "$CLIENT_IP6" veth1 "$SERVER_IP6"
try "adding an address" sweep setup/address
try "each verb of a process" sweep faults/verb
try "an XRC target" xrc_target
try "a connection of a process" sweep faults/connection
try "a connection in the kernel" kernel_consumer
try "packet buffers, in traffic" packet_buffers
check "no memory is lost" no_leaks
finish
