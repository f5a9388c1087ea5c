# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Running a verbs program as a server on one host and as a client on another.

# The limit only catches a hang.
PROGRAM_SECONDS=120

# find_gid IPV4: print the link that has this address, and its GID's index.
find_gid()
{
	local wanted port index gid

	wanted=$(gid_of "$1")
	for port in /sys/class/infiniband/*/ports/1; do
		for index in {0..7}; do
			read -r gid <"$port/gids/$index"
			[[ $gid == "$wanted" ]] || continue
			port=${port%/ports/1}
			echo "${port##*/} $index"
			return
		done
	done
	fail "no link has a GID for $1"
}

# A guest has no udev to do this.
load_user_access()
{
	[[ -e /dev/infiniband/rdma_cm ]] || modprobe rdma_ucm
}

# use_ends CLIENT ADDRESS SERVER ADDRESS: sets the hosts, and for each end its
# address, device and GID index.
# shellcheck disable=SC2034
use_ends()
{
	local found

	CLIENT=$1 CLIENT_IP=$2 SERVER=$3 SERVER_IP=$4
	client load_user_access
	server load_user_access
	found=$(client find_gid "$CLIENT_IP")
	CLIENT_DEVICE=${found% *} CLIENT_GID=${found#* }
	found=$(server find_gid "$SERVER_IP")
	SERVER_DEVICE=${found% *} SERVER_GID=${found#* }
}

# How a server shows that it is ready: tcp_listens PORT, cm_listens, or
# server_said TEXT.
tcp_listens()
{
	local port

	printf -v port %04X "$1"
	grep -qs ":$port [0:]* 0A " /proc/net/tcp /proc/net/tcp6
}

cm_listens()
{
	[[ $(rdma resource show cm_id) == *"state LISTEN"*" pid "* ]]
}

server_said()
{
	grep -q "$1" /run/server.output
}

server_is()
{
	[[ -s /run/server.status ]] || "$@"
}

# start_server READY CMD...: run CMD, and wait for the test READY.
start_server()
{
	local ready

	read -ra ready <<<"$1"
	rm -f /run/server.status
	: >/run/server.output
	# shellcheck disable=SC2016 # the daemon's shell expands these
	daemon server sh -c '"$@" >/run/server.output 2>&1; echo $? >/run/server.status' \
		server "${@:2}"
	eventually server_is "${ready[@]}"
}

# Wait for the server to end well, and print its output.
server_output()
{
	eventually test -s /run/server.status
	[[ $(</run/server.status) == 0 ]] ||
		fail "the server ended with status $(</run/server.status)"
	echo "$(</run/server.output)"
}

# Shows the output of a server that has not ended well.
stop_server()
{
	if [[ ! -s /run/server.status ]]; then
		stop_daemon server
	elif [[ $(</run/server.status) == 0 ]]; then
		return
	fi
	cat /run/server.output
}

# serve_program READY CMD...: until "run_client" or the end of the case.
serve_program()
{
	defer server stop_server
	server start_server "$@"
}

# try_server CMD...: run CMD on the client, and set CLIENT_OUTPUT.
try_server()
{
	CLIENT_OUTPUT=$(client timeout $((PROGRAM_SECONDS * SLOWER)) "$@" 2>&1)
}

# The same, and it must succeed.
ask_server()
{
	try_server "$@" || fail "$CLIENT_OUTPUT"$'\n'"the client failed: $*"
}

# run_client CMD...: the same, then wait for the server and set SERVER_OUTPUT.
run_client()
{
	ask_server "$@"
	SERVER_OUTPUT=$(server server_output)
}

both_say()
{
	says "$CLIENT_OUTPUT" "$1"
	says "$SERVER_OUTPUT" "$1"
}

neither_says()
{
	[[ ! $CLIENT_OUTPUT$SERVER_OUTPUT =~ $1 ]] ||
		fail "'$1' in: $CLIENT_OUTPUT"$'\n'"$SERVER_OUTPUT"
}

packets_of()
{
	counters "$1" | awk '/^[rt]x_packets / { sum += $2 } END { print sum }'
}

# carries PACKETS CMD...: CMD sends so many packets through CLIENT_LINK, which
# is in this guest whichever end it plays.
carries()
{
	local before

	before=$(packets_of "$CLIENT_LINK")
	"${@:2}"
	expect "packets through $CLIENT_LINK" $(($(packets_of "$CLIENT_LINK") - before)) -ge "$1"
}

no_user_resources()
{
	local kind

	for kind in pd cq qp mr srq cm_id ctx; do
		[[ $(rdma resource show "$kind") != *" pid "* ]] || return 1
	done
}
