# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# For "vm": the emulators of its guests' PCI functions, and what a guest may ask
# the host to do with its own. Function N of guest G is named G.N.

declare -A function_options function_pids
qmp_sent=0

start_emulator()
{
	local options

	mapfile -t options <<<"${function_options[$1]}"
	rm -f "$tmp/$1.vfio"
	"$emulator" --socket "$tmp/$1.vfio" "${options[@]}" >>"$logs/$1.emu" 2>&1 &
	function_pids[$1]=$!
	until [[ -S $tmp/$1.vfio ]]; do
		kill -0 $! 2>/dev/null || die "weir-emu did not start: $(<"$logs/$1.emu")"
		sleep 0.05
	done
}

# function_device NAME PORT
function_device()
{
	printf '{"driver": "vfio-user-pci", "bus": "%s", "rombar": 0, "socket": %s}' \
		"$2" "{\"type\": \"unix\", \"path\": \"$tmp/$1.vfio\"}"
}

# add_function NAME MAC LINK [CAPTURE]: start its emulator, and add to "devices".
add_function()
{
	function_options[$1]=$(printf '%s\n' --mac "$2" --link "$3" ${4:+--capture "$4"})
	: >"$logs/$1.emu"
	start_emulator "$1"
	devices+=(-device "pcie-root-port,id=$1.port,chassis=$((${1#*.} + 1))"
		-device "$(function_device "$1" "$1.port")")
}

# Each leaves its counters in its log. Fails if one has crashed, or leaked.
stop_emulators()
{
	local name status=0

	for name in "${!function_pids[@]}"; do
		kill -USR1 "${function_pids[$name]}" 2>/dev/null &&
			kill -TERM "${function_pids[$name]}"
		wait "${function_pids[$name]}" && continue
		tail -n 40 "$logs/$name.emu" >&2
		say "weir-emu failed; see $logs/$name.emu"
		status=1
	done
	return "$status"
}

# qmp_send COMMAND [JSON]: the answers go to the logs.
qmp_send()
{
	qmp_sent=$((qmp_sent + 1))
	echo "{\"execute\": \"$1\"${2:+, \"arguments\": $2}, \"id\": $qmp_sent}" 1<>"$tmp/qmp.in"
}

# The same, and wait until it has succeeded. Or the guest could overtake it.
qmp()
{
	local limit=$((SECONDS + 60)) answer

	qmp_send "$@"
	until answer=$(grep "\"id\": ${qmp_sent}[,}]" "$logs/qmp"); do
		((SECONDS < limit)) || return
		sleep 0.05
	done
	[[ $answer == *'"return"'* ]]
}

# QEMU 11.1 aborts if a server dies with a message unread. So the guest stands still
# for that moment.
kill_emulator()
{
	qmp stop
	sleep 2
	kill -KILL "${function_pids[$1]}" || return
	wait "${function_pids[$1]}" 2>/dev/null
	unset "function_pids[$1]"
	qmp cont
}

# QEMU reports S3. Only the guest's kernel reports suspend-to-idle, and only with
# pm_debug_messages and a console that stays up.
is_asleep()
{
	[[ $(grep -aoE '"(SUSPEND|WAKEUP)"' "$logs/qmp" | tail -n 1) == '"SUSPEND"' ||
	   $(grep -aoE 'PM: (resume from )?suspend-to-idle' "$logs/guest.console" |
	     tail -n 1) == 'PM: suspend-to-idle' ]]
}

# The guest's own alarm could come too early, and does not end suspend-to-idle.
wake_when_asleep()
{
	while [[ -d $tmp ]]; do
		sleep 1
		is_asleep || continue
		echo 1<>"$tmp/keys"
		return
	done
}

# One request of the guest; see "on host" in the selftests. There is no "unplug",
# since QEMU 11.1 aborts when it frees a vfio-user device that has MSI-X.
do_request()
{
	local name=guest.${2:-}

	case $1 in
	kill) kill_emulator "$name" ;;
	start) start_emulator "$name" ;;
	plug) qmp device_add "$(function_device "$name" spare)" ;;
	wake) wake_when_asleep & ;;
	allow-reboot) qmp set-action '{"reboot": "reset"}' ;;
	forbid-reboot) qmp set-action '{"reboot": "shutdown"}' ;;
	*) return 1 ;;
	esac
}

# Until an empty line comes.
serve_requests()
{
	local request status

	qmp_send qmp_capabilities
	while read -ra request && ((${#request[@]})); do
		status=0
		do_request "${request[@]//\'/}" </dev/null || status=$?
		echo "exit $status" 1<>"$tmp/host.in"
	done <>"$tmp/host.out"
}
