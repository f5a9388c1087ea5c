#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The usual tools show what this test has made and sent, and nothing else.
# shellcheck source=tools/testing/verbs/lib.sh disable=SC2154 # from /run/facts
. "$(dirname "$0")/../verbs/lib.sh"
build_verbs_test
build_tool roce_send
in_uml uml 300

PORT=/sys/class/infiniband/weir0/ports/1
STRANGER=10.77.0.9
# The transport's headers
BTH=12 RETH=16 AETH=4 ATOMIC=28 RESULT=8 ICRC=4

# The cases of verbs/cases/monitoring.c leave variables there.
read_facts()
{
	# shellcheck disable=SC1091
	[[ ! -e /run/facts ]] || . /run/facts
	rm -f /run/facts
}

scene()
{
	verbs_test "monitoring/$1" >/run/output || fail "$(</run/output)"
	read_facts
}

field()
{
	modinfo -b "$WEIR_MODULES" -F "$2" "$1"
}

modules()
{
	local module name text

	for module in ib_core_ext weir_ib weir_soft weir_pci; do
		expect "licence of $module" "$(field "$module" license)" = GPL
		says "$(field "$module" description)" "RDMA|RoCEv2"
	done
	says "$(field weir_ib depends)" ib_core_ext
	says "$(field weir_soft depends)" weir_ib
	says "$(field weir_pci depends)" weir_ib
	expect "alias" "$(field weir_soft alias)" = rdma-link-weir
	says "$(field weir_pci alias)" '^pci:v00001AF4d000010F7sv00001AF4sd00005752'

	expect "parameters" "$(field weir_soft parm | cut -d: -f1 | sort)" = \
		"$(ls /sys/module/weir_soft/parameters)"
	[[ -z ${WEIR_PLAIN:-} ]] || return 0
	while IFS=: read -r name text; do
		says "$text" "default: $(<"/sys/module/weir_soft/parameters/$name")"
	done < <(field weir_soft parm)
}

device_and_port()
{
	local guid=0000:00ff:fe00:0077 info

	says "$(rdma link show weir0/1)" "state ACTIVE physical_state LINK_UP netdev veth0"
	says "$(rdma dev show weir0)" "node_type ca .*fw 1\.0 .*node_guid $guid sys_image_guid $guid"
	expect "link layer" "$(<"$PORT/link_layer")" = Ethernet
	says "$(<"$PORT/rate")" "^$(($(</sys/class/net/veth0/speed) / 1000)) Gb/sec"
	expect "P_Key" "$(<"$PORT/pkeys/0")" = 0xffff
	expect "GID 0" "$(<"$PORT/gids/0")" = "fe80:0000:0000:0000:$guid"
	expect "its type" "$(<"$PORT/gid_attrs/types/0")" = "RoCE v2"
	expect "its interface" "$(<"$PORT/gid_attrs/ndevs/0")" = veth0

	info=$(ibv_devinfo -v -d weir0 | tr -s '\t ' ' ')
	says "$info" "fw_ver: 1\.0"$'\n'" node_guid: $guid"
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
	local owner pdn ctxn

	read_facts
	owner="pid $process comm weir-verbs-test"
	ctxn=$(listed ctx | grep -oP "ctxn \\K\\d+(?= $owner)")
	pdn=$(listed pd | grep -oP "pdn \\K\\d+(?= .*users 6 ctxn $ctxn $owner)")
	says "$(listed qp link weir0/1)" \
		"lqpn $qpn rqpn $peer_qpn type RC state RTS rq-psn $psn sq-psn $((psn + 3)) .*pdn $pdn $owner"
	says "$(listed qp link weir1/1)" "lqpn $peer_qpn rqpn $qpn .*rq-psn $((psn + 3)) sq-psn $psn "
	says "$(listed qp link weir0/1)" "lqpn $ud_qpn type UD state INIT "
	says "$(listed cq)" "cqe $cq_size users 2 .*ctxn $ctxn ${owner}[[:space:]]+drv_hw_cqn $cq_number"
	says "$(listed srq)" "type BASIC lqpn $ud_qpn pdn $pdn $owner"
	says "$(listed mr)" "$(printf 'rkey %#x lkey %#x' "$key" "$key") mrlen $length pdn $pdn $owner"

	# QP1 has a PD and a CQ. The window has a key, but ib_core does not list it.
	says "$(rdma resource show weir0)" "pd 2 cq 4 qp 3 cm_id 0 mr 2 ctx 1 srq 1"
	expect "the device's own counts" "$(counters weir0 | grep ^active_ | xargs)" = \
		"active_qps 3 active_cqs 4 active_srqs 1 active_keys 3 active_attachments 0"
}

both_links()
{
	counters weir0 | sed 's/^/weir0 /'
	counters weir1 | sed 's/^/weir1 /'
}

# watch CMD...: for "counted" and "traced".
watch()
{
	both_links >/run/before
	trace weir_soft "$@"
}

# counted "LINK NAME AMOUNT"...: these have risen so much, and no other has moved.
counted()
{
	diff <(printf '%s\n' "$@" | sort) <(both_links | paste - /run/before |
		awk '$3 != $6 { print $1, $2, $3 - $6 }' | sort)
}

# traced "EVENT: LINK FIELDS"...: these have fired, and no others.
traced()
{
	diff <(printf '%s\n' "$@" | sed '/^$/d' | sort) <(sed "/^#/d; s/.*: weir_/weir_/
		s/guid=$(guid_of weir0)/weir0/; s/guid=$(guid_of weir1)/weir1/" /run/trace | sort)
}

# wire PACKETS BYTES PACKETS BYTES: the counts of so much from weir0, and so much back.
wire()
{
	printf '%s\n' "weir0 tx_packets $1" "weir0 tx_bytes $2" "weir1 rx_packets $1" "weir1 rx_bytes $2" \
		"weir1 tx_packets $3" "weir1 tx_bytes $4" "weir0 rx_packets $3" "weir0 rx_bytes $4"
}

# A SEND of three packets, and a WRITE, a READ and an atomic of one.
traffic()
{
	watch scene traffic
	counted "weir1 atomics 1" "$(wire 6 $((6 * (BTH + ICRC) + 2 * RETH + ATOMIC + 4 * 1024)) \
		4 $((4 * (BTH + AETH + ICRC) + RESULT + 1024)))"
	traced
	diff <(counters weir0 | sort) <(cd "$PORT/hw_counters" && grep '' -- * |
		sed '/^lifespan:/d; s/:/ /' | sort)
}

wrong_key()
{
	watch scene wrong_key
	counted "$(wire 1 $((BTH + RETH + 8 + ICRC)) 1 $((BTH + AETH + ICRC)))" \
		"weir1 "{error_naks_sent,qp_errors}" 1" \
		"weir0 "{error_naks_received,error_completions,qp_errors}" 1"
	traced "weir_qp_error: weir1 qpn=$peer_qpn cause=peer_access" \
		"weir_work_error: weir0 qpn=$qpn queue=send status=remote_access" \
		"weir_qp_error: weir0 qpn=$qpn cause=send"
}

no_receive()
{
	watch scene no_receive
	counted "$(wire 2 $((2 * (BTH + 8 + ICRC))) 2 $((2 * (BTH + AETH + ICRC))))" \
		"weir1 rnr_naks_sent 2" "weir0 rnr_naks_received 2" \
		"weir0 "{retransmits,error_completions,qp_errors}" 1"
	traced "weir_retransmit: weir0 qpn=$qpn psn=$psn packets=1 cause=rnr" \
		"weir_work_error: weir0 qpn=$qpn queue=send status=rnr_exceeded" \
		"weir_qp_error: weir0 qpn=$qpn cause=send"
}

too_long()
{
	local drop

	watch scene too_long_for_the_link
	drop="weir_drop: weir0 qpn=$qpn peer=::ffff:$SERVER_IP packets=1 cause=tx_errors"
	counted "weir0 "{tx_errors,ack_timeouts}" 2" "weir0 "{retransmits,error_completions,qp_errors}" 1"
	traced "$drop" "$drop" "weir_retransmit: weir0 qpn=$qpn psn=$psn packets=1 cause=timeout" \
		"weir_work_error: weir0 qpn=$qpn queue=send status=retry_exceeded" \
		"weir_qp_error: weir0 qpn=$qpn cause=send"
}

# The driver refuses one itself, and leaves the other to the device.
refusals()
{
	watch scene refusals
	counted "weir0 driver_refusals 2" "weir0 command_errors 1"
}

# inject LINK COUNTER COUNT ADDRESS [OPTION...]: datagrams for QP1, into veth0.
inject()
{
	local before

	before=$(counter "$1" "$2")
	"$TOOLS/roce_send" --count "$3" "${@:5}" veth1 "$(mac_of veth0)" "$STRANGER" "$4"
	eventually has_counted "$1" "$2" $((before + $3))
}

foreign_keys()
{
	local info

	watch inject weir0 rx_bad_qkey 1 "$CLIENT_IP" --qkey 7
	traced "weir_drop: weir0 qpn=1 peer=::ffff:$STRANGER packets=1 cause=rx_bad_qkey"
	inject weir0 rx_bad_pkey 2 "$CLIENT_IP" --pkey 0x8001
	info=$(ibv_devinfo -v -d weir0 | tr -s '\t ' ' ')
	says "$info" "bad_pkey_cntr: 0x2"$'\n'" qkey_viol_cntr: 0x1"$'\n'
}

wrong_interface()
{
	watch inject weir1 rx_unknown_address 1 "$SERVER_IP"
	counted "weir1 rx_unknown_address 1"
	traced "weir_drop: weir1 qpn=0 peer=::ffff:$STRANGER packets=1 cause=rx_unknown_address"

	ip address add 10.77.1.1/32 dev lo
	watch inject weir0 rx_unknown_address 1 10.77.1.1
	counted "weir0 rx_unknown_address 1"
}

set_up()
{
	install_for_all
	mount_tracefs
	load_provider weir
	add_veth
	ip link set veth0 address 02:00:00:00:00:77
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
check "a message with no receive" no_receive
check "a packet that is too long for the link" too_long
check "refused verbs" refusals
check "foreign P_Keys and Q_Keys" foreign_keys
check "packets for an address that their interface lacks" wrong_interface
finish
