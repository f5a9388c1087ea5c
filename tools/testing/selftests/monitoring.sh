#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The usual tools show what this test has made and sent, and nothing else.
# shellcheck source=tools/testing/verbs/lib.sh disable=SC2154 # from /run/facts
. "$(dirname "$0")/../verbs/lib.sh"
build_verbs_test
build_tool roce_send
in_uml uml 600

PORT=/sys/class/infiniband/weir0/ports/1
MAC=02:00:00:00:00:77
STRANGER=10.77.0.9
# The transport's headers
BTH=12 RETH=16 AETH=4 ATOMIC=28 RESULT=8 ICRC=4
declare -A now before

# The cases of verbs/cases/monitoring.c leave variables there.
read_facts()
{
	# shellcheck disable=SC1091
	[[ ! -e /run/facts ]] || . /run/facts
}

scene()
{
	verbs_test "monitoring/$1" >/run/output || fail "$(</run/output)"
	read_facts
}

# describes MODULE REGEX..., where "|" ends each line.
describes()
{
	local regex

	INFO=$(modinfo -b "$WEIR_MODULES" "$1")
	for regex in "license: +GPL" "description: +[^|]*(RDMA|RoCEv2)" "${@:2}"; do
		says "${INFO//$'\n'/|}" "$regex"
	done
}

modules()
{
	local file value

	describes ib_core_ext
	describes weir_ib "depends: [^|]*ib_core_ext"
	describes weir_pci "depends: [^|]*weir_ib" "alias: +pci:v00001AF4d000010F7sv00001AF4sd00005752"
	describes weir_soft "depends: [^|]*weir_ib" "alias: +rdma-link-weir"
	[[ -z ${WEIR_PLAIN:-} ]] || return 0
	for file in /sys/module/weir_soft/parameters/*; do
		read -r value <"$file"
		says "${INFO//$'\n'/|}" "parm: +${file##*/}:[^|]*default: $value"
	done
}

device_and_port()
{
	local guid=0000:00ff:fe00:0077 info

	says "$(rdma link show weir0/1)" "state ACTIVE physical_state LINK_UP netdev veth0"
	says "$(rdma dev show weir0)" "node_type ca .*fw 1\.4 .*node_guid $guid sys_image_guid $guid"
	expect "link layer" "$(<"$PORT/link_layer")" = Ethernet
	says "$(<"$PORT/rate")" "^$(($(</sys/class/net/veth0/speed) / 1000)) Gb/sec"
	expect "P_Key" "$(<"$PORT/pkeys/0")" = 0xffff
	expect "GID 0" "$(<"$PORT/gids/0")" = "fe80:0000:0000:0000:$guid"
	expect "its type" "$(<"$PORT/gid_attrs/types/0")" = "RoCE v2"
	expect "its interface" "$(<"$PORT/gid_attrs/ndevs/0")" = veth0

	info=$(ibv_devinfo -v -d weir0 | tr -s '\t ' ' ')
	says "$info" "fw_ver: 1\.4"$'\n'" node_guid: $guid"
	says "$info" "active_mtu: 1024"
	says "$info" "num_comp_vectors: $(grep -c 'weir-comp.*@weir0' /proc/interrupts)"
	says "$info" "::ffff:$CLIENT_IP, RoCE v2"
}

listed()
{
	rdma -dd resource show "$1" "${2:-dev}" "${3:-weir0}" pid "$process"
}

resources()
{
	local owner pdn ctxn qps

	read_facts
	owner="pid $process comm weir-verbs-test"
	says "$(listed ctx)" "ctxn ([0-9]+) $owner"
	ctxn=${BASH_REMATCH[1]}
	says "$(listed pd)" "pdn ([0-9]+) .*users 6 ctxn $ctxn $owner"
	pdn=${BASH_REMATCH[1]}
	qps=$(listed qp link weir0/1)
	says "$qps" \
		"lqpn $qpn rqpn $peer_qpn type RC state RTS rq-psn $psn sq-psn $((psn + 3)) .*pdn $pdn $owner"
	says "$qps" "lqpn $ud_qpn type UD state INIT "
	says "$(listed qp link weir1/1)" "lqpn $peer_qpn rqpn $qpn .*rq-psn $((psn + 3)) sq-psn $psn "
	says "$(listed cq)" "cqe $cq_size users 2 .*ctxn $ctxn ${owner}[[:space:]]+drv_hw_cqn $cq_number"
	says "$(listed srq)" "type BASIC lqpn $ud_qpn pdn $pdn $owner"
	says "$(listed mr)" "$(printf 'rkey %#x lkey %#x' "$key" "$key") mrlen $length pdn $pdn $owner"

	# QP1 has a PD and a CQ. The window has a key, but ib_core does not list it.
	says "$(rdma resource show weir0)" "pd 2 cq 4 qp 3 cm_id 0 mr 2 ctx 1 srq 1"
	read_counters
	expect "the device's own counts" \
		"${now[weir0/1:active_qps]} ${now[weir0/1:active_cqs]} ${now[weir0/1:active_srqs]}" = "3 4 1"
	expect "keys" "${now[weir0/1:active_keys]}" -eq 3
}

# Into "now", and the last values into "before". A process costs much on UML, so this
# and what follows keep to the shell.
read_counters()
{
	local name link

	for name in "${!now[@]}"; do
		before[$name]=${now[$name]}
	done
	# shellcheck disable=SC2046 # pairs of words
	set -- $(rdma statistic show)
	while (($#)); do
		if [[ $1 == link ]]; then
			link=$2
		else
			now[$link:$1]=$2
		fi
		shift 2
	done
}

# watch CMD...: for "rose" and "traced".
watch()
{
	read_counters
	trace weir_soft "$@"
	read_counters
}

# rose LINK AMOUNT COUNTER...
rose()
{
	local name

	for name in "${@:3}"; do
		name=$1/1:$name
		expect "the rise of $name" $((now[$name] - before[$name])) -eq "$2"
		before[$name]=${now[$name]}
	done
}

# carried FROM TO PACKETS BYTES
carried()
{
	rose "$1" "$3" tx_packets
	rose "$2" "$3" rx_packets
	rose "$1" "$4" tx_bytes
	rose "$2" "$4" rx_bytes
}

# How many posts share a doorbell depends on their timing.
nothing_else_moved()
{
	local name

	for name in "${!now[@]}"; do
		[[ $name != *:doorbells ]] || continue
		expect "$name" "${now[$name]}" -eq "${before[$name]}"
	done
}

# traced "EVENT: LINK FIELDS"...: these have fired, in any order, and no others. Of a
# weir_reason, only what comes before its peer counts.
traced()
{
	local left line guid0 guid1

	guid0=$(guid_of weir0) guid1=$(guid_of weir1)
	printf -v left '%s;' "$@"
	while read -r line; do
		[[ $line != "#"* ]] || continue
		line=weir_${line##*: weir_}
		[[ $line != weir_reason:* ]] || line=${line% peer=*}
		line=${line/guid=$guid0/weir0}
		line=${line/guid=$guid1/weir1}
		[[ $left == *"$line;"* ]] || fail "unexpected: $line"
		left=${left/"$line;"/}
	done </run/trace
	[[ -z ${left%;} ]] || fail "missing: $left"
}

# A SEND of three packets, and a WRITE, a READ and an atomic of one.
traffic()
{
	local name value

	watch scene traffic
	carried weir0 weir1 6 $((6 * (BTH + ICRC) + 2 * RETH + ATOMIC + 4 * 1024))
	carried weir1 weir0 4 $((4 * (BTH + AETH + ICRC) + RESULT + 1024))
	rose weir1 1 atomics
	nothing_else_moved
	traced
	for name in "${!now[@]}"; do
		[[ $name == weir0/* ]] || continue
		read -r value <"$PORT/hw_counters/${name#*:}"
		expect "$name in sysfs" "$value" = "${now[$name]}"
	done
}

# ib_core asks the performance-management agent for these. It counts data in words.
port_counters()
{
	local pair value formula

	read_counters
	for pair in xmit_packets=tx_packets rcv_packets=rx_packets xmit_data=tx_bytes/4 \
		rcv_data=rx_bytes/4 xmit_discards=tx_errors rcv_constraint_errors=rx_bad_pkey; do
		[[ $pair =~ (.*)=([a-z_]*)(.*) ]]
		read -r value <"$PORT/counters/port_${BASH_REMATCH[1]}"
		formula="${now[weir0/1:${BASH_REMATCH[2]}]} ${BASH_REMATCH[3]}"
		expect "$pair" "$value" -eq $((formula))
	done
	expect "packets" "${now[weir0/1:tx_packets]}" -gt 0
	cat "$PORT"/counters/* >/dev/null
}

wrong_key()
{
	watch scene wrong_key
	carried weir0 weir1 1 $((BTH + RETH + 8 + ICRC))
	carried weir1 weir0 1 $((BTH + AETH + ICRC))
	rose weir1 1 error_naks_sent qp_errors
	rose weir0 1 error_naks_received error_completions qp_errors
	nothing_else_moved
	traced "weir_qp_error: weir1 qpn=$peer_qpn cause=peer_access" \
		"weir_reason: weir1 qpn=$peer_qpn side=responder cause=rkey_unknown" \
		"weir_reason: weir0 qpn=$qpn side=requester cause=rkey_unknown" \
		"weir_work_error: weir0 qpn=$qpn queue=send status=remote_access" \
		"weir_qp_error: weir0 qpn=$qpn cause=send"
}

# as_user UID: what "rdma resource" shows that user of the responder.
as_user()
{
	setpriv --reuid "$1" --clear-groups rdma -dd resource show qp link weir1/1 lqpn "$peer_qpn"
}

reason_is_shown()
{
	local values

	read_facts
	printf -v values 'key %#x addr %#x length 8 access remote_write mr_iova %#x mr_length %u' \
		"$key" $((iova + length - 7)) "$iova" "$length"
	values+=" mr_access local_write,remote_write.* reason the remote range"
	says "$(as_user "$NOBODY" | sed 's/drv_//g' | tr -s ' \n' ' ')" \
		"error rkey_range vendor_err 26 side responder peer ::ffff:$CLIENT_IP $values"
	says "$(rdma -dd resource show qp link weir0/1 lqpn "$qpn")" "rkey_range .*side requester"
	[[ $(as_user 1000) == *"state ERR"* && $(as_user 1000) != *rkey_range* ]] ||
		fail "another user sees: $(as_user 1000)"
}

reason()
{
	local values

	trace weir_soft/weir_reason staged monitoring/past_the_end reason_is_shown
	printf -v values 'key=%#x addr=%#x length=8 access=0x2 mr_iova=%#x mr_length=%u' \
		"$key" $((iova + length - 7)) "$iova" "$length"
	says "$(</run/trace)" "cause=rkey_range peer=::ffff:$CLIENT_IP peer_qpn=$qpn $values"
}

no_receive()
{
	watch scene no_receive
	carried weir0 weir1 2 $((2 * (BTH + 8 + ICRC)))
	carried weir1 weir0 2 $((2 * (BTH + AETH + ICRC)))
	rose weir1 2 rnr_naks_sent
	rose weir0 2 rnr_naks_received
	rose weir0 1 retransmits error_completions qp_errors
	nothing_else_moved
	traced "weir_retransmit: weir0 qpn=$qpn psn=$psn packets=1 cause=rnr" \
		"weir_work_error: weir0 qpn=$qpn queue=send status=rnr_exceeded" \
		"weir_reason: weir0 qpn=$qpn side=requester cause=no_receive" \
		"weir_qp_error: weir0 qpn=$qpn cause=send"
}

too_long()
{
	local drop

	defer set_mtu 1500
	watch staged monitoring/too_long_for_the_link set_mtu 1000
	read_facts
	rose weir0 2 tx_errors tx_too_long ack_timeouts
	rose weir0 1 retransmits error_completions qp_errors
	nothing_else_moved
	drop="weir_drop: weir0 qpn=$qpn peer=::ffff:$SERVER_IP packets=1 cause=tx_too_long"
	traced "$drop" "$drop" "weir_retransmit: weir0 qpn=$qpn psn=$psn packets=1 cause=timeout" \
		"weir_work_error: weir0 qpn=$qpn queue=send status=retry_exceeded" \
		"weir_reason: weir0 qpn=$qpn side=requester cause=not_sent" \
		"weir_qp_error: weir0 qpn=$qpn cause=send"
}

# The driver finds one by itself, and hears of the other from the device.
refusals()
{
	watch scene refusals
	rose weir0 2 driver_refusals
	rose weir0 1 command_errors
	nothing_else_moved
}

# inject ADDRESS [OPTION...]: datagrams for QP1, into veth0. They arrive within the call.
inject()
{
	"$TOOLS/roce_send" "${@:2}" veth1 "$MAC" "$STRANGER" "$1"
}

foreign_keys()
{
	watch inject "$CLIENT_IP" --qkey 7
	rose weir0 1 rx_bad_qkey
	traced "weir_drop: weir0 qpn=1 peer=::ffff:$STRANGER packets=1 cause=rx_bad_qkey"
	inject "$CLIENT_IP" --pkey 0x8001 --count 2
	says "$(ibv_devinfo -v -d weir0)" "bad_pkey_cntr:\s+0x2\s+qkey_viol_cntr:\s+0x1\s"
}

wrong_interface()
{
	watch inject "$SERVER_IP"
	rose weir1 1 rx_unknown_address
	nothing_else_moved
	traced "weir_drop: weir1 qpn=0 peer=::ffff:$STRANGER packets=1 cause=rx_unknown_address"

	ip address add 10.77.1.1/32 dev lo
	watch inject 10.77.1.1
	rose weir0 1 rx_unknown_address
	nothing_else_moved
}

set_up()
{
	install_for_all
	mount_tracefs
	load_provider weir
	add_veth
	ip link set veth0 address "$MAC"
	add_link weir0 veth0
	add_link weir1 veth1
	join veth0 "$CLIENT_IP" veth1 "$SERVER_IP"
}

if on_pci || [[ $PROVIDER != weir ]]; then
	check "the usual tools" skip "this is about weir_soft"
	finish
fi
prepare set_up
check "modinfo" modules
check "rdma link, rdma dev, sysfs and ibv_devinfo" device_and_port
check "rdma resource" staged monitoring/objects resources
check "rdma statistic and hw_counters have each packet and byte" traffic
check "a wrong key" wrong_key
check "the reason for an error, with its values" reason
check "a message with no receive" no_receive
check "a packet that is too long for the link" too_long
check "refused verbs" refusals
check "foreign P_Keys and Q_Keys" foreign_keys
check "the standard port counters" port_counters
check "packets for an address that their interface lacks" wrong_interface
finish
