#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Taking things away in any order, under the traffic of a process and of the kernel.
#
#   orders.sh [SEED]
#
# A short run takes one order from each third of the list. A long one takes all.
# shellcheck source=tools/testing/verbs/lib.sh
. "$(dirname "$0")/../verbs/lib.sh"
build_verbs_test
WEIR_KMEMLEAK=${WEIR_KMEMLEAK-1} in_uml uml "$(short_or_long 900 7200)" \
	"SEED=${1:-1}"

STEPS=(link interface namespace modules process)
STEP_SECONDS=$((10 * SLOWER))
FAR=far

# The far link is alone in a namespace that nothing holds, so that it dies at once.
build_network()
{
	add_namespace "$FAR"
	if on_pci; then
		add_function_pair 1500
		ip link set veth1 netns "$FAR"
	else
		load_module weir_soft
		ip link add veth0 type veth peer name veth1 netns "$FAR"
		rdma link add "$CLIENT_LINK" type weir netdev veth0
		nsenter --net="/run/netns/$FAR" rdma link add "$SERVER_LINK" type weir netdev veth1
	fi
	ip -batch - <<<"address add $CLIENT_IP/24 dev veth0"$'\nlink set veth0 up'
	ip -n "$FAR" -batch - <<<"address add $SERVER_IP/24 dev veth1"$'\nlink set veth1 up'
	eventually port_is "$CLIENT_LINK" ACTIVE
	eventually port_is "$SERVER_LINK" ACTIVE
}

has_invalidated()
{
	(($(<"/sys/class/infiniband/$CLIENT_LINK/ports/1/hw_counters/remote_invalidations") > 2))
}

is_ready()
{
	local line

	read -r line <"/run/logs/$HOSTNAME.victim" || return 1
	[[ $line == "# ready" ]] || fail "$(<"/run/logs/$HOSTNAME.victim")"
}

# The process works across the wire, and the example on the near link.
start_traffic()
{
	: >"/run/logs/$HOSTNAME.victim"
	daemon victim "${VERBS_TEST[@]}" lifetime/victim
	defer take_process
	eventually is_ready
	load_module rdma_example "listen=$CLIENT_IP" "connect=$CLIENT_IP" blocks=1000000 \
		2>/dev/null &
	example=$!
	eventually has_invalidated
}

# An earlier step may be removing the same thing, or have done so.
take_link()
{
	remove_device "$target" 2>/dev/null || eventually not link_exists "$target"
}

take_interface()
{
	if on_pci; then
		[[ ! -e /sys/class/net/veth0 ]] || ip link set veth0 down
	else
		ip link del veth0 2>/dev/null || [[ ! -e /sys/class/net/veth0 ]]
	fi
}

take_namespace()
{
	ip netns del "$FAR"
}

take_modules()
{
	unload_provider
}

take_process()
{
	local pid

	pid=$(</run/victim.daemon)
	has_exited "$pid" || kill -KILL -- "-$pid"
	eventually has_exited "$pid"
}

clear_up()
{
	delete_netdev veth0
	[[ ! -e /sys/module/weir_ib ]] || unload_provider
}

# timed WHAT CMD...
timed()
{
	local start=${EPOCHREALTIME/./} msecs

	"${@:2}"
	msecs=$(((${EPOCHREALTIME/./} - start) / 1000))
	times+=" $1 $msecs"
	expect "milliseconds for the $1" "$msecs" -lt $((STEP_SECONDS * 1000))
}

all_has_gone()
{
	not wait "$example"
	rmmod ib_core_ext
	holdings_return_to "$idle"
}

# in_order LINK STEP...: no step waits for what the one before it has set off.
in_order()
{
	local target=$1 step example times=

	defer clear_up
	dmesg -C
	build_network
	start_traffic
	for step in "${@:2}"; do
		timed "$step" "take_$step"
	done
	timed rest all_has_gone
	echo "milliseconds:$times"
	expect_said "the client of $CLIENT_IP:18600 failed"
	links_left_nothing
}

# orders "STEPS SO FAR" STEP...: one a line.
orders()
{
	local step rest

	(($# > 1)) || echo "$1"
	for step in "${@:2}"; do
		rest=" ${*:2} "
		# shellcheck disable=SC2086 # split into steps
		orders "$1 $step" ${rest/ $step / }
	done
}

prepare install_for_all
prepare tune_namespace
idle=$(holdings)
mapfile -t all < <(orders "" "${STEPS[@]}")
third=$((${#all[@]} / 3))
links=("$CLIENT_LINK" "$SERVER_LINK")
RANDOM=$SEED

for ((i = 0; i < ${#all[@]}; i++)); do
	((i % third)) || chosen=$((i + RANDOM % third))
	is_long_run || ((i == chosen)) || continue
	link=${links[RANDOM % 2]}
	# shellcheck disable=SC2086 # split into steps
	check "in the order${all[i]/link/$link}" in_order "$link" ${all[i]}
done
check "no memory is lost" no_leaks
finish
