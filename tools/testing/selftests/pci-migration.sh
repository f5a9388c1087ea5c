#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# QEMU refuses to migrate or to save a machine that was started as the manual says.
# The machine has only its firmware: a mounted 9p share would block migration too.
# shellcheck source=tools/testing/selftests/lib/selftest.sh
. "$(dirname "$0")/lib/selftest.sh"
[[ ${WEIR_LAB_ROOT:-} ]] || exec "$LAB/run" "$(realpath "$0")"

EMULATOR=$("$LAB/make-emu" asan) || exit

# The QEMU command in a page, up to its "...".
command_in()
{
	sed -n '/^ *qemu-system-x86_64 /,/\.\.\.$/p' | sed 's/\.\.\.$//'
}

manual_command()
{
	command_in <"$TOP/Documentation/run/pci.rst"
}

man_page_command()
{
	sed "s/\\\\-/-/g; s/\\\\(aq/'/g; s/\\\\e/\\\\/g" "$TOP/tools/emu/weir-emu.1" | command_in
}

# The same options, as the manual gives them to libvirt.
libvirt_command()
{
	local options

	options=$(sed -n "s/^ *<qemu:arg value=//; s|'/>$|'|; /<qemu:commandline>/,/<\/qemu:/p" \
		"$TOP/Documentation/run/pci.rst" | grep -v 'qemu:commandline')
	options=${options//\/run\/weir\//}
	echo "qemu-system-x86_64 -machine q35,memory-backend=ram -m 2G" \
		"-object memory-backend-memfd,id=ram,size=2G,share=on ${options//$'\n'/ }"
}

# stop PID
stop()
{
	kill "$1"
	eventually has_exited "$1"
}

# start_machine COMMAND: in a new directory, with QMP on descriptors 3 and 4.
start_machine()
{
	cd "$(mktemp -d)"
	defer rm -r "$PWD"
	"$EMULATOR" --socket weir.sock --mac 02:00:00:00:00:01 --link unix:a.link,b.link &
	defer stop $!
	eventually test -S weir.sock
	mkfifo qmp.in qmp.out
	exec 3<>qmp.in 4<>qmp.out
	eval "exec $1 -nodefaults -display none -chardev pipe,id=qmp,path=qmp -qmp chardev:qmp" &
	defer stop $!
	says "$(qmp qmp_capabilities)" '"return"'
}

# qmp COMMAND [JSON]: print the answer.
qmp()
{
	local line

	echo "{\"execute\": \"$1\", \"arguments\": ${2:-"{}"}}" >&3
	while read -r -t $((60 * SLOWER)) line <&4; do
		[[ $line == '{"'@(return|error)* ]] || continue
		echo "$line"
		return
	done
	fail "QEMU has not answered $1"
}

refuses()
{
	local refusal="Migration is disabled"

	start_machine "$("$1")"
	says "$(qmp query-pci)" '"device": 4343, .*"vendor": 6900'
	says "$(qmp migrate '{"uri": "file:state"}')" "\"error\".*$refusal"
	says "$(qmp human-monitor-command '{"command-line": "savevm"}')" "$refusal"
	says "$(qmp query-status)" '"status": "running"'
	not test -e state
}

check "the manual's command line forbids migration" refuses manual_command
check "so does the man page's" refuses man_page_command
check "so do the options for libvirt" refuses libvirt_command
finish
