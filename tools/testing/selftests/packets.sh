#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A malformed packet is dropped, and counted under its cause alone.
# shellcheck source=tools/testing/selftests/lib/selftest.sh
. "$(dirname "$0")/lib/selftest.sh"
build_tool roce_send
in_guest --timeout 600

COUNT=3
UNUSED_QPN=0xabcde

drops()
{
	counters "$CLIENT_LINK" | awk '/^rx_(truncated|bad_|unknown_qp)/'
}

drops_are()
{
	[[ $(drops) == "$1" ]]
}

# send 4|6 [OPTION...]: the default is a well-formed datagram for QP1.
send()
{
	local addresses=("$SERVER_IP" "$CLIENT_IP")

	[[ $1 == 4 ]] || addresses=("$SERVER_IP6" "$CLIENT_IP6")
	"$TOOLS/roce_send" --count "$COUNT" "${@:2}" \
		veth1 "$(</sys/class/net/veth0/address)" "${addresses[@]}"
}

# accepted 4|6 [OPTION...]
accepted()
{
	local before packets

	before=$(drops)
	packets=$(counter "$CLIENT_LINK" rx_packets)
	send "$@"
	eventually has_received "$CLIENT_LINK" $((packets + COUNT))
	expect "drops" "$(drops)" = "$before"
}

# dropped COUNTER 4|6 [OPTION...]
dropped()
{
	local expected

	needs_weir
	expected=$(drops | awk -v name="$1" -v count="$COUNT" '
		$1 == name { $2 += count; found = 1 }
		{ print }
		END { exit !found }')
	send "${@:2}"
	for _ in {1..10}; do
		! drops_are "$expected" || return 0
	done
	diff <(echo "$expected") <(drops)
}

# The connection manager refuses a request for a port with no listener.
answer_is_sound()
{
	local address=$SERVER_IP

	[[ $1 == 4 ]] || address=$SERVER_IP6
	modprobe ib_cm
	ip neighbour add "$address" dev veth0 lladdr "$(</sys/class/net/veth1/address)"
	send "$1" --connect 7 --answer
}

still_works()
{
	attach nvme "$CLIENT_IP"
	exchange "$MIB"
}

prepare add_veth
prepare configure veth0 "$CLIENT_IP/24" "$CLIENT_IP6/64"
prepare add_link "$CLIENT_LINK" veth0

for ip in 4 6; do
	check "IPv$ip: a good packet is accepted" accepted "$ip"
	check "IPv$ip: so is one with MigReq set" accepted "$ip" --migreq 1
	check "IPv$ip: an answer has the right ICRC" answer_is_sound "$ip"
	check "IPv$ip: a router may change the TTL" accepted "$ip" --alter ttl
	check "IPv$ip: a router may mark congestion" accepted "$ip" --alter ecn
	check "IPv$ip: a wrong ICRC" dropped rx_bad_icrc "$ip" --alter icrc
	check "IPv$ip: a changed payload" dropped rx_bad_icrc "$ip" --alter payload
	check "IPv$ip: half a header" dropped rx_truncated "$ip" --cut 6
done
check "a changed IP ID" dropped rx_bad_icrc 4 --alter id
check "an empty datagram" dropped rx_truncated 4 --cut 0
check "a header with no ICRC" dropped rx_truncated 4 --cut 12
check "an unknown header version" dropped rx_bad_header 4 --version 1
check "a foreign P_Key" dropped rx_bad_pkey 4 --pkey 0x8001
check "an unknown QP" dropped rx_unknown_qp 4 --qpn "$UNUSED_QPN"
check "the highest QP number" dropped rx_unknown_qp 4 --qpn 0xfffffe
check "an unknown opcode" dropped rx_bad_opcode 4 --opcode 0x7f
check "an RC opcode for a UD QP" dropped rx_bad_opcode 4 --opcode 0x04
check "a wrong Q_Key" dropped rx_bad_qkey 4 --qkey 0x1234
check "the link still works" still_works
finish
