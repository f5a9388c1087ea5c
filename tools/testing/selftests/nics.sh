#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# weir on a NIC whose UDP segmentation is faulty, against rxe in a second guest. QEMU's
# igb makes IP fragments of a burst.
# shellcheck source=tools/testing/selftests/lib/selftest.sh
. "$(dirname "$0")/lib/selftest.sh"
build_provider
in_guest --nic igb --peer-nic e1000e --peer "$SELFTESTS/lib/peer"

set_up()
{
	modprobe igb
	on peer modprobe e1000e
	join_guests rxe
	ping -c 1 -w 30 "$PEER_IP" >/dev/null
	use_ends here "$GUEST_IP" peer "$PEER_IP"
}

large_messages()
{
	says "$(ethtool -k eth0)" "tx-udp-segmentation: on"
	serve_program cm_listens rping -s -V -C 10 -S 9000
	run_client rping -c -V -C 10 -S 9000 -a "$PEER_IP"
	neither_says "error|mismatch"
	expect "fragments at the peer" "$(server nstat -asz IpReasmReqds | awk 'NF == 3 { print $2 }')" -eq 0
}

# As in a container: the link's own interface is virtual, and a bridge leads to the NIC.
behind_a_bridge()
{
	rdma link del "$CLIENT_LINK"
	ip address flush dev eth0
	add_veth
	add_master bridge eth0 veth1
	configure veth0 "$GUEST_IP/24"
	add_link "$CLIENT_LINK" veth0
	server ip neighbour flush all
	ping -c 1 -w 30 "$PEER_IP" >/dev/null
	large_messages
}

# rxe has 4 READs outstanding at a depth of 3, and asks for the lost one again.
reads_with_loss()
{
	local program=(ib_read_bw -F -o 3 -s 1024 -n 100)

	tc qdisc add dev eth0 root netem loss 5% seed 1 rate 1mbit
	defer tc qdisc del dev eth0 root
	use_ends peer "$PEER_IP" here "$GUEST_IP"
	serve_program "tcp_listens $EXCHANGE_PORT" "${program[@]}" -d "$SERVER_DEVICE" -x "$SERVER_GID"
	run_client "${program[@]}" -d "$CLIENT_DEVICE" -x "$CLIENT_GID" "$GUEST_IP"
	has_counted "$CLIENT_LINK" rx_duplicate 1
}

larger_mtu_at_the_client()
{
	on peer ip link set eth0 mtu 9000
	defer on peer ip link set eth0 mtu 1500
	on peer eventually ping -c 1 -w 1 "$GUEST_IP" >/dev/null
	use_ends peer "$PEER_IP" here "$GUEST_IP"
	dmesg -C
	serve_program cm_listens rping -s -C 1 -S 30000
	try_server rping -c -C 1 -S 30000 -a "$GUEST_IP" || true
	says "$CLIENT_OUTPUT" REJECTED
	kernel_said "a path MTU of 4096 to ::ffff:$PEER_IP does not fit the MTU of eth0, which is 1500"
}

if on_pci; then
	check "weir on another NIC" needs_soft
	finish
fi
prepare set_up
check "large messages pass" large_messages
if is_long_run; then
	check "rxe's READs pass through loss, at a depth of 3" reads_with_loss
	check "a client with a larger MTU is rejected, with the reason" larger_mtu_at_the_client
fi
check "large messages pass a bridge on their way to the NIC" behind_a_bridge
finish
