#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Storage between two guests with weir, on each of QEMU's NICs and inside VXLAN. Every
# offload is as the driver sets it.
# shellcheck source=tools/testing/selftests/lib/selftest.sh
. "$(dirname "$0")/lib/selftest.sh"

TUNNEL_NET=10.77.4

enter_tunnel()
{
	add_tunnel "$TUNNEL_NET.1" "$PEER_IP"
	on peer add_tunnel "$TUNNEL_NET.2" "$GUEST_IP"
}

# transfer PROTOCOL ADDRESS
transfer()
{
	SERVER=peer
	ping -c 1 -w 30 "$2" >/dev/null
	attach "$1" "$2"
	carries 8192 exchange $((4 * MIB))
	[[ $1 != nvme ]] || mixed_io --size=2M
	undamaged weir0
	server undamaged weir0
}

run_guest()
{
	local protocol

	[[ $NIC == virtio ]] || prepare modprobe "$NIC"
	[[ $NIC == virtio ]] || prepare on peer modprobe "$NIC"
	prepare join_guests weir
	for protocol in nvme nfs iser; do
		check "$NIC: $protocol" transfer "$protocol" "$PEER_IP"
	done
	check "$NIC: nvme over IPv6" transfer nvme fd77::2
	prepare enter_tunnel
	for protocol in nvme nfs; do
		check "$NIC: $protocol inside VXLAN" transfer "$protocol" "$TUNNEL_NET.2"
	done
	finish
}

if on_pci || [[ $PROVIDER != weir ]]; then
	check "weir on other NICs" skip "this is about weir_soft"
	finish
fi
! is_guest || run_guest

status=0 logs=${WEIR_LOGS:-$(work_dir)/logs/nics-storage}
for nic in virtio igb e1000e; do
	WEIR_LOGS=$logs/$nic boot_guest --timeout 900 --nic "$nic" --peer-nic "$nic" \
		--peer "$SELFTESTS/lib/peer" env "NIC=$nic" || status=1
done
exit "$status"
