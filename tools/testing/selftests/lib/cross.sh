# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Nodes of the cross-channel examples. Node N is the namespace nodeN, with the
# link weirN and the address 10.77.N.2. This namespace routes between them, and
# is 10.77.N.1 on hubN.

NODE_PIDS=()

# add_nodes N... rdma_cm matches a neighbour to connections by its address and interface
# index, in any namespace, and fails them if its MAC differs from their next hop's. So no
# hub has the index of a node's eth0.
add_nodes()
{
	local n

	tune_namespace
	echo 1 >/proc/sys/net/ipv4/ip_forward
	for n; do
		add_namespace "node$n"
		ip -batch - <<-EOF
		link add hub$n index $((100 + n)) up type veth peer name eth0 netns node$n
		address add 10.77.$n.1/24 dev hub$n
		EOF
		defer delete_netdev "hub$n"
		nsenter --net="/run/netns/node$n" ip -batch - <<-EOF
		link set eth0 up
		address add 10.77.$n.2/24 dev eth0
		route add default via 10.77.$n.1
		EOF
		add_node_link "$n"
		defer delete_link "weir$n"
		# A veth pair answers ARP before rdma_cm listens; see "join".
		ping -c 1 -w 30 "10.77.$n.2" >/dev/null
	done
}

add_node_link()
{
	nsenter --net="/run/netns/node$1" rdma link add "weir$1" type weir netdev eth0
	eventually port_is "weir$1" ACTIVE
}

# first_nodes COUNT: the option that lists so many.
first_nodes()
{
	local list=(10.77.{0..7}.2) IFS=,

	echo "nodes=${list[*]:0:$1}"
}

# start_node RANK N|here WORD...: run a command on node N, in the background.
start_node()
{
	local enter=()

	[[ $2 == here ]] || enter=(nsenter --net="/run/netns/node$2")
	"${enter[@]}" sh -c 'echo "$*" >/dev/rdma_cross' sh "${@:3}" "rank=$1" 2>/dev/null &
	NODE_PIDS[$1]=$!
	defer stop_node "$1"
}

# start_nodes COUNT chain|barrier OPTION...: rank N on node N.
start_nodes()
{
	local n

	for ((n = 0; n < $1; n++)); do
		start_node "$n" "$n" "$2" "$(first_nodes "$1")" "${@:3}"
	done
}

# start_chain_between ADDRESS MIDDLE-ADDRESS N|here OPTION...: both ends are here, on one
# address, and the middle is on node N.
start_chain_between()
{
	local words=(chain "nodes=$1,$2,$1" "${@:4}")

	start_node 2 here "${words[@]}"
	start_node 1 "$3" "${words[@]}"
	start_node 0 here "${words[@]}"
}

# start_chain_from_hub OPTION...: node 1 in the middle, and both ends on hub1.
start_chain_from_hub()
{
	start_chain_between 10.77.1.1 10.77.1.2 1 "$@"
}

stop_node()
{
	[[ ${NODE_PIDS[$1]:-} ]] || return 0
	kill "${NODE_PIDS[$1]}" 2>/dev/null || true
	eventually has_exited "${NODE_PIDS[$1]}"
	unset "NODE_PIDS[$1]"
}

# node_succeeds RANK: wait for it.
node_succeeds()
{
	local pid=${NODE_PIDS[$1]}

	unset "NODE_PIDS[$1]"
	wait "$pid"
}

all_succeed()
{
	local rank

	for rank in "${!NODE_PIDS[@]}"; do
		node_succeeds "$rank" || fail "rank $rank failed: $(dmesg)"
	done
}

# replicated WRITES: all three nodes of a chain end well, and agree.
replicated()
{
	all_succeed
	expect "writes that the head verified" "$(logged head: verified)" -eq "$1"
	expect "writes that the middle forwarded" "$(logged middle: forwarded)" -eq "$1"
	expect "records that the middle verified" "$(logged middle: verified)" -eq 32
	expect "writes that the tail stored" "$(logged tail: stored)" -eq "$1"
}

# passed_rounds NODES ROUNDS: so many nodes of a barrier have ended after so many.
passed_rounds()
{
	expect "nodes that passed $2 rounds" "$(dmesg | grep -c " rounds=$2$")" -eq "$1"
}
