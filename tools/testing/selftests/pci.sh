#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Two PCI functions on one cable: a little of everything. A long run adds the
# other selftests on them.
# shellcheck source=tools/testing/selftests/lib/selftest.sh
. "$(dirname "$0")/lib/selftest.sh"
export WEIR_BUS=pci
build_provider
in_guest --timeout 900

WRITES=$(short_or_long 500 10000)

binds_by_id()
{
	local function

	function=$(grep -l 0x10f7 /sys/bus/pci/devices/*/device | sed -n 1p)
	function=${function%/device}
	modprobe "$(<"$function/modalias")"
	defer unload_functions
	expect "its interfaces" "$(ls "$function/net")" = eth0
	expect "its RDMA devices" "$(ls "$function/infiniband")" = weir0
	expect "its address" "$(mac_of eth0)" = 02:00:00:00:00:01
	expect "its GUID" "$(</sys/class/infiniband/weir0/node_guid)" = 0000:00ff:fe00:0001
	says "$(ethtool -i eth0)" "driver: weir_pci"
	port_is weir0 DOWN
	not rdma link del weir0 2>/dev/null
}

# interrupts_on LINE CPU: of the first function.
interrupts_on()
{
	local function

	function=$(function_dir veth0)
	awk -v name="weir-$1@${function##*/}" -v cpu="$2" \
		'$NF == name && /PCI-MSI/ { print $(cpu + 2) }' /proc/interrupts
}

# More than its queues hold, so that they wrap, fill and wake.
carries_tcp()
{
	local frames

	frames=$(function_counter veth1 link_rx_frames)
	head -c $((4 * MIB)) /dev/urandom >/run/pattern
	serve_program "tcp_listens 7777" socat -u TCP-LISTEN:7777,reuseaddr CREATE:/run/copy
	run_client socat -u OPEN:/run/pattern "TCP:$SERVER_IP:7777"
	cmp /run/pattern /run/copy
	expect "frames" $(($(function_counter veth1 link_rx_frames) - frames)) -ge $((4 * MIB / 1500))
	expect "bytes" "$(netdev_counter veth1 rx_bytes)" -ge $((4 * MIB))
	expect "interrupts" "$(($(interrupts_on eth 0) + $(interrupts_on eth 1)))" -gt 0
}

# carries_tcp_on_vlan PROTOCOL: the device cannot cut segments behind every kind of tag.
carries_tcp_on_vlan()
{
	local i

	for i in 0 1; do
		ip link add link "veth$i" name "tagged$i" type vlan protocol "$1" id 7
		defer ip link delete "tagged$i"
		ip address add "fe80::7:$i/64" dev "tagged$i" nodad
		ip link set "tagged$i" up
	done
	serve_program "tcp_listens 7777" socat -u TCP6-LISTEN:7777,reuseaddr CREATE:/run/copy
	run_client socat -u OPEN:/run/pattern "TCP6:[fe80::7:1%tagged0]:7777"
	cmp /run/pattern /run/copy
	expect "bytes" "$(netdev_counter tagged1 rx_bytes)" -ge $((4 * MIB))
	expect "bad descriptors" "$(function_counter veth0 eth_bad_descriptors)" -eq 0
}

follows_mtu()
{
	set_mtu 9000
	defer set_mtu 1500
	ping -c 1 -w 30 -M "do" -s 8972 "$SERVER_IP" >/dev/null
	says "$(ibv_devinfo -d weir0)" "active_mtu:[[:space:]]+4096"
	not ip link set veth0 mtu 9001 2>/dev/null

	ip link set veth1 mtu 1500
	# With -w, ping would send again until its deadline.
	not ping -c 1 -W 1 -M "do" -s 8972 "$SERVER_IP" >/dev/null
	expect "frames too long" "$(function_counter veth1 link_rx_bad_length)" -eq 1
}

storage_on_every_cpu()
{
	local cpu

	needs_direct_dma
	attach nvme "$SERVER_IP"
	raises weir0 fast_registrations 8 exchange $((4 * MIB))
	crossed_wire $((4 * MIB))
	mixed_io --size=1M --numjobs=2 --offset_increment=1M --cpus_allowed=0,1 \
		--cpus_allowed_policy=split
	for cpu in 0 1; do
		expect "weir-comp$cpu on CPU $cpu" "$(interrupts_on "comp$cpu" "$cpu")" -ge 10
		# x86 moves a line at its first interrupt.
		expect "weir-comp$cpu elsewhere" "$(interrupts_on "comp$cpu" $((1 - cpu)))" -le 1
	done
}

pool_and_window()
{
	modprobe rdma_example "listen=$SERVER_IP" "connect=$SERVER_IP" blocks=10
	rmmod rdma_example
	expect "blocks verified" "$(logged client: verified)" -eq 10
	expect "windows bound" "$(logged client: windows)" -eq 10
}

# The middle is on one function, and both ends on the other.
chain()
{
	local rank

	modprobe rdma_cross
	defer rmmod rdma_cross
	start_chain_between "$CLIENT_IP" "$SERVER_IP" here "count=$WRITES"
	replicated "$WRITES"
	expect "the middle's waits" "$(counter weir1 cqe_waits)" -eq $((2 * WRITES))

	for rank in 0 1; do
		start_node "$rank" here barrier "nodes=$CLIENT_IP,$SERVER_IP" count=100
	done
	all_succeed
	passed_rounds 2 100
}

user_space()
{
	if bounced; then
		not ibv_rc_pingpong -d weir0 -g "$CLIENT_GID" 2>/dev/null
		kernel_said "processes are not supported behind bounce buffers"
		return
	fi
	carries $((16 * ROUNDS)) pingpong rc 8192
	# rping's regions share a page. ib_umem_get() maps it for each, on any device that
	# does DMA, and DMA API debugging would report an overlap.
	if [[ $(guest_kernel) == debug ]]; then
		put /sys/kernel/debug/dma-api/num_errors 0
		defer put /sys/kernel/debug/dma-api/num_errors 1
	fi
	carries $((3 * ROUNDS)) verified_rping
}

# What the guest was booted for is what it does.
dma_is()
{
	local function

	function=$(function_dir veth0)
	case ${1,,} in
	bounce) expect "bounce buffers in use" "$(</sys/kernel/debug/swiotlb/io_tlb_used)" -ge 512 ;;
	iommu) expect "IOMMU domain" "$(<"$function/iommu_group/type")" = DMA ;;
	esac
}

no_faults()
{
	local dev name

	undamaged weir0 weir1
	for dev in veth0 veth1; do
		for name in dma_faults bad_accesses eth_bad_descriptors eth_queue_failures; do
			expect "$dev $name" "$(function_counter "$dev" "$name")" -eq 0
		done
	done
}

check "it binds by ID, as one interface and one RDMA device" binds_by_id
prepare add_wire 1500
prepare use_ends here "$CLIENT_IP" here "$SERVER_IP"
[[ -z ${WEIR_DMA:-} ]] || check "DMA goes through: $WEIR_DMA" dma_is "$WEIR_DMA"
check "the interface carries TCP" carries_tcp
check "TCP on an 802.1Q VLAN" carries_tcp_on_vlan 802.1Q
check "TCP on an 802.1ad VLAN" carries_tcp_on_vlan 802.1ad
check "both sides follow the MTU" follows_mtu
check "nvme, with MSI-X interrupts" storage_on_every_cpu
check "the pool and a window" pool_and_window
check "cross-channel: a chain and a barrier" chain
check "verbs programs run, but are refused bounce buffers" user_space
check "no DMA, descriptor or packet was at fault" no_faults
finish
