# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Watching the storage clients' connections break and come back.

# shellcheck disable=SC2034
PROTOCOLS=(nfs iser nvme)

# nap SECONDS, with no process: under emulation, starting one costs more than most
# of what these tests wait for.
nap()
{
	[[ -p /run/nap ]] || mkfifo /run/nap
	read -rt "$1" <>/run/nap || true
}

# every SECONDS CMD...: try CMD so often until it succeeds. The limit only catches
# a hang.
every()
{
	local limit=$((SECONDS + 150 * SLOWER))

	until "${@:2}"; do
		((SECONDS < limit)) || fail "still not true after $((150 * SLOWER)) s: ${*:2}"
		nap "$1"
	done
}

# attach_impatiently PROTOCOL: it notices a dead peer in seconds. NFS and NVMe-oF never
# give up, and iSER does at the replacement_timeout of iser_start_initiator.
# An iSCSI login gets time, though. If it is abandoned before LIO has started the
# connection's threads, iscsit_cause_connection_reinstatement() has none to signal,
# never tries again, and the portal hangs.
attach_impatiently()
{
	local seconds=$((SLOWER > 1 ? 24 : 8)) options

	case $1 in
	nfs) options=(4.2 "timeo=${seconds}0") ;;
	iser) options=("node.conn[0].timeo."{noop_out_interval=2,noop_out_timeout=$seconds,login_timeout=120}) ;;
	nvme) options=("--keep-alive-tmo=$seconds" --reconnect-delay=1 --ctrl-loss-tmo=-1 --queue-size=16) ;;
	esac
	attach_apart "$1" "$SERVER_IP" "${options[@]}"
}

attach_all()
{
	local protocol

	for protocol in "${PROTOCOLS[@]}"; do
		attach_impatiently "$protocol"
	done
}

# The clients' QPs that are ready to send, as words like "nfs:1234".
connections()
{
	rdma -b - <<-EOF |
	resource show qp link $CLIENT_LINK/1
	resource show cm_id link $CLIENT_LINK/1
	EOF
	awk 'BEGIN { name["[rpcrdma]"] = "nfs"; name["[ib_iser]"] = "iser"; name["[nvme_rdma]"] = "nvme" }
	{
		for (i = 1; i < NF; i++)
			field[$i] = $(i + 1)
	}
	/ state RTS / { ready[field["lqpn"]] }
	/ state CONNECT / && field["lqpn"] in ready {
		printf "%s:%s ", name[field["comm"]], field["lqpn"]
	}'
}

# Every connected QP of the client's link is ready to send.
only_live_connections()
{
	local qps

	qps=$(rdma resource show qp link "$CLIENT_LINK/1" type RC)
	[[ $(grep -vc ' state RTS ' <<<"${qps:- state RTS }") == 0 ]]
}

# all_broken CONNECTIONS: none of these is left.
all_broken()
{
	local now connection

	now=$(connections) || fail "cannot list the connections"
	for connection in $1; do
		[[ " $now" != *" $connection "* ]] || return 1
	done
}

# all_connected CONNECTIONS PROTOCOL...
all_connected()
{
	local protocol

	for protocol in "${@:2}"; do
		[[ $1 == *"$protocol:"* ]] || fail "$protocol is not among the connections: $1"
	done
}
