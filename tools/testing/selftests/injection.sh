#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# weir-fault: its words, and each fault as a stock program sees it.
# shellcheck source=tools/testing/selftests/lib/selftest.sh
. "$(dirname "$0")/lib/selftest.sh"
build_provider
in_guest --timeout 900

# lists PATTERN WORD...: the words add a fault that is listed so.
lists()
{
	weir_fault "$CLIENT_LINK/1" ADD "${@:2}"
	says "$(weir_fault "$CLIENT_LINK" list)" "^$1  # hits 0 of 0\$"
	weir_fault "$CLIENT_LINK" clear
}

words()
{
	lists "drop comm ibv_rc_pingpong after 3 percent 0.5 seed 7" \
		Drop seed 007 percent .5% after 3 comm /usr/bin/ibv_rc_pingpong.bin
	lists "delay 1500us pid $$ count 16" delay 1.5 ms pid $$ count 0x10
	lists "status rem_access_err comm nvme_rdma" status IBV_WC_REM_ACCESS_ERR comm '[nvme_rdma]'
	lists "qp-fatal percent 100" qp-fatal percent 100
	lists "no-memory reg_mr" no_memory ibv_reg_mr
	lists "corrupt qp 1 seed [0-9]+" corrupt qp 1
}

# refused TEXT WORD...
refused()
{
	prints "$1" not weir_fault "${@:2}"
}

mistyped()
{
	local add=("$CLIENT_LINK" add)

	refused "no link 'weir'" weir add drop
	refused "command 'ad'" "$CLIENT_LINK" ad drop
	refused "got 'all'" "$CLIENT_LINK" clear all
	refused "'add' needs a fault" "${add[@]}"
	refused "FAULT 'dorp'" "${add[@]}" dorp
	refused "OPTION 'precent'" "${add[@]}" drop precent 5
	refused "'count' needs a number" "${add[@]}" drop count
	refused "not '-1'" "${add[@]}" drop after -1
	refused "not '0,5'" "${add[@]}" drop percent 0,5
	refused "not '101'" "${add[@]}" drop percent 101
	refused "'percent' cannot follow 'count'" "${add[@]}" drop count 1 percent 5
	refused "'comm' cannot follow 'pid'" "${add[@]}" drop pid 1 comm init
	refused "unit, such as 10ms, not '10'" "${add[@]}" delay 10 count 1
	refused "UNIT 'min'" "${add[@]}" delay 1min
	refused "not '11s'" "${add[@]}" delay 11s
	refused "STATUS 'success'" "${add[@]}" status success
	refused "VERB 'regmr'" "${add[@]}" no-memory regmr
	refused "no qp 77" "${add[@]}" drop qp 77
	refused "pid 4000000" "${add[@]}" drop pid 4000000
	expect "faults" "$(weir_fault "$CLIENT_LINK" list)" = ""

	for _ in {1..16}; do
		add_fault "$CLIENT_LINK" rnr
	done
	refused "16 faults" "${add[@]}" drop
}

who_may()
{
	prints "only root" not setpriv --bounding-set -net_admin \
		"$WEIR_PREFIX/bin/weir-fault" "$CLIENT_LINK" add drop
}

other_driver()
{
	use_provider rxe
	defer unload_provider
	ip link add dummy7 up type dummy
	defer delete_netdev dummy7
	add_link rxe7 dummy7
	load_user_access
	refused "'rxe7' is not a weir link" rxe7 list
}

# survives LINK COUNTER FAULT...: the client's link has the fault, and LINK counts its effect.
survives()
{
	add_fault "$CLIENT_LINK" "${@:3}"
	raises "$1" "$2" 1 verified_rping
	has_hit "$CLIENT_LINK"
}

delayed()
{
	add_fault "$CLIENT_LINK" delay 30ms
	perftest write_lat 8
	says "$CLIENT_OUTPUT" $'\n'" *8 +$ROUNDS +([0-9]+)"
	expect "the least latency, in microseconds" "${BASH_REMATCH[1]}" -ge 15000
}

# The client fails, and leaves CLIENT_OUTPUT.
failing_pingpong()
{
	serve_program "tcp_listens $EXCHANGE_PORT" ibv_rc_pingpong -d "$SERVER_DEVICE" -g "$SERVER_GID"
	not try_server ibv_rc_pingpong -d "$CLIENT_DEVICE" -g "$CLIENT_GID" "$SERVER_IP"
}

# ends TEXT LINK FAULT...: the client says that.
ends()
{
	add_fault "${@:2}"
	failing_pingpong
	says "$CLIENT_OUTPUT" "$1"
	has_hit "$2"
}

# watched FAULT TEXT EVENT: ibv_asyncwatch reports the event, and all is well after a clear.
watched()
{
	local log=/run/logs/$HOSTNAME.$1

	daemon "$1" stdbuf -oL ibv_asyncwatch -d "$CLIENT_DEVICE"
	defer stop_daemon "$1"
	eventually grep -qs 'async event FD' "$log"
	strictly ends "$2" "$CLIENT_LINK" "$1" comm ibv_rc_pingpong after 20
	eventually grep -q "$3" "$log"
	eventually grep -q IBV_EVENT_PORT_ACTIVE "$log"
	pingpong rc 1024
}

# recurs OPTION...: the fault hits a second run too.
recurs()
{
	add_fault "$CLIENT_LINK" qp-fatal comm ibv_rc_pingpong "$@"
	strictly failing_pingpong
	failing_pingpong
}

others_are_spared()
{
	add_fault "$CLIENT_LINK" drop comm ibv_rc_pingpon
	add_fault "$CLIENT_LINK" status fatal_err pid $$
	add_fault "$CLIENT_LINK" no-memory create_cq comm rping
	pingpong rc 1024
	not has_hit "$CLIENT_LINK"
}

# qp_of PID FIELD
qp_of()
{
	rdma resource show qp link "$CLIENT_LINK/1" pid "$1" | grep -oP " $2 \\K\\S+"
}

is_connected()
{
	[[ $(qp_of "$1" state) == RTS ]]
}

# running qp|pid: a program that has been going for a while.
running()
{
	local pid id

	serve_program cm_listens rping -s -a "$SERVER_IP"
	daemon pings rping -c -a "$SERVER_IP" -I "$CLIENT_IP"
	pid=$(</run/pings.daemon) id=$pid
	eventually is_connected "$pid"
	[[ $1 == pid ]] || id=$(qp_of "$pid" lqpn)
	add_fault "$CLIENT_LINK" qp-fatal "$1" "$id"
	has_hit "$CLIENT_LINK"
	eventually not is_connected "$pid"
	has_exited "$pid" || stop_daemon pings
}

ends_with_its_link()
{
	! on_pci || skip "the function's link cannot be deleted"
	weir_fault "$CLIENT_LINK" add port-down
	weir_fault "$CLIENT_LINK" add delay 10s
	port_is "$CLIENT_LINK" DOWN
	rdma link del "$CLIENT_LINK"
	rdma link add "$CLIENT_LINK" type weir netdev veth0
	eventually port_is "$CLIENT_LINK" ACTIVE
	expect "faults" "$(weir_fault "$CLIENT_LINK" list)" = ""
}

if [[ $PROVIDER != weir ]]; then
	check "weir-fault" needs_weir
	finish
fi
check "another driver's link is refused" other_driver
prepare add_wire 1500
prepare use_ends here "$CLIENT_IP" here "$SERVER_IP"
check "a fault as people type it" words
check "a mistyped command names the word" mistyped
check "only root may" who_may
check "drop" survives "$CLIENT_LINK" retransmits drop percent 5 seed 1
check "duplicate" survives "$SERVER_LINK" rx_duplicate duplicate
check "reorder" survives "$SERVER_LINK" rx_held reorder
check "corrupt" survives "$SERVER_LINK" rx_bad_icrc corrupt after 9 count 2
check "rnr" survives "$SERVER_LINK" rnr_naks_received rnr count 2
check "delay" delayed
check "status" ends "remote access error" "$CLIENT_LINK" status rem_access_err after 5
check "recv-status" ends "local length error" "$CLIENT_LINK" recv-status loc_len_err after 5
check "qp-fatal" ends "Work Request Flushed" "$CLIENT_LINK" qp-fatal comm ibv_rc_pingpong
check "cq-overrun, at the peer" ends "retry counter exceeded" "$SERVER_LINK" cq-overrun
check "no-memory" ends "Couldn't register MR" "$CLIENT_LINK" no-memory reg_mr
check "port-down" watched port-down "retry counter exceeded" IBV_EVENT_PORT_ERR
check "device-fatal" watched device-fatal "Work Request Flushed" IBV_EVENT_DEVICE_FATAL
check "an event with 'percent 100' recurs" recurs percent 100
check "other programs are spared" others_are_spared
check "a QP that runs, by its number" running qp
check "a QP that runs, by its process" running pid
check "faults end with their link" ends_with_its_link
finish
