#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The distribution's verbs programs between two links, on User-Mode Linux.
# shellcheck source=tools/testing/lab/uml.sh
. "$(dirname "$0")/../lab/uml.sh"
build_provider
in_uml uml 900

devinfo()
{
	local output

	output=$(ibv_devinfo -v -d "$CLIENT_LINK" 2>&1)
	says "$output" "^hca_id:.$CLIENT_LINK"
	says "$output" "state:[[:space:]]+PORT_ACTIVE"
	says "$output" "active_mtu:[[:space:]]+1024"
	says "$output" "link_layer:[[:space:]]+Ethernet"
	says "$output" "::ffff:$CLIENT_IP, RoCE v2"
}

# The program cannot run without them.
timestamps()
{
	needs_weir
	pingpong rc 8192 -t
	both_say "Max receive completion clock cycles = [1-9]"
}

xrc_pingpong()
{
	local program=(ibv_xsrq_pingpong -n "$ROUNDS" -s 3000)

	needs_weir
	serve_program "tcp_listens $EXCHANGE_PORT" \
		"${program[@]}" -d "$SERVER_DEVICE" -g "$SERVER_GID"
	run_client "${program[@]}" -d "$CLIENT_DEVICE" -g "$CLIENT_GID" "$SERVER_IP"
	both_say success
}

# perftest names its XRC domains with files in /tmp.
xrc_perftest()
{
	needs_weir
	mount -t tmpfs tmpfs /tmp
	defer umount /tmp
	perftest "$1" 8192 -c XRC
}

# with_weir CMD...
with_weir()
{
	needs_weir
	"$@"
}

# paged CMD...: the client's device has had pages put in its tables.
paged()
{
	local before

	needs_weir
	before=$(counter "$CLIENT_LINK" pages_mapped)
	"$@"
	expect pages_mapped "$(counter "$CLIENT_LINK" pages_mapped)" -gt "$before"
}

prepare load_provider "$PROVIDER"
prepare add_wire 1500
prepare use_ends here "$CLIENT_IP" here "$SERVER_IP"
check "ibv_devinfo" devinfo
check_programs ""
! is_long_run || check_perftest "" lat
check "ibv_rc_pingpong with events and ibv_wr_send()" pingpong rc 8192 -e -N
check "ibv_rc_pingpong with timestamps" timestamps
check "ib_send_bw on an SRQ" perftest send_bw 8192 --use-srq
check "ibv_rc_pingpong on demand" paged pingpong rc 8192 -o
check "ibv_rc_pingpong with an implicit region" paged pingpong rc 8192 -o -O
check "ibv_rc_pingpong with prefetch" paged pingpong rc 8192 -o -P
check "ibv_rc_pingpong in device memory" with_weir pingpong rc 8192 -j
check "ibv_xsrq_pingpong" xrc_pingpong
for verb in send write read; do
	check "ib_${verb}_bw on demand" paged perftest "${verb}_bw" 8192 --odp
	check "ib_${verb}_bw on XRC" xrc_perftest "${verb}_bw"
done
check "no packet was damaged" undamaged "$CLIENT_LINK" "$SERVER_LINK"
check "the programs left nothing behind" eventually no_user_resources
finish
