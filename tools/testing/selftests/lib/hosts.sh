# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Running a command, or a function of this library, on one of a test's hosts:
# "here", "peer" (the second guest), or the name of a network namespace. "host"
# takes only the requests of lab/functions.sh.

CLIENT=here
SERVER=here

# on HOST CMD...
on()
{
	local host=$1

	shift
	case $host in
	here) "$@" ;;
	peer | host) ask "$host" "$@" ;;
	*) nsenter --net="/run/netns/$host" "$SELFTESTS/lib/call" "$@" ;;
	esac
}

client()
{
	on "$CLIENT" "$@"
}

server()
{
	on "$SERVER" "$@"
}

# A request is a quoted command on one line. The reply is its output, each line
# after "out", and then "exit" and its status. See "peer" for the other end.
ask()
{
	local host=$1 kind text output=

	shift
	{
		echo "${*@Q}" >&0
		while read -r kind text && [[ $kind == out ]]; do
			output+=$text$'\n'
		done
	} <>"/dev/$host"
	if [[ $kind != exit || $text != 0 ]]; then
		echo "${output}the $host failed to run: $*" >&2
		return 1
	fi
	printf '%s' "$output"
}

# daemon NAME CMD...: start CMD, with its output in the logs.
daemon()
{
	local name=$1

	shift
	setsid "$@" </dev/null >>"/run/logs/$HOSTNAME.$name" 2>&1 &
	echo $! >"/run/$name.daemon"
	disown
}

has_exited()
{
	local state

	{ read -r _ _ state _ <"/proc/$1/stat"; } 2>/dev/null || return 0
	[[ $state == Z ]]
}

stop_daemon()
{
	local pid

	pid=$(<"/run/$1.daemon")
	kill -KILL -- "-$pid"
	eventually has_exited "$pid"
}
