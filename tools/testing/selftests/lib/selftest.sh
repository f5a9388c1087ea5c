# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The one file that a selftest includes.

SELFTESTS=$(dirname "$(realpath "${BASH_SOURCE[0]}")")/..
# shellcheck source=tools/testing/lab/lib.sh
. "$SELFTESTS/../lab/lib.sh"
# shellcheck source=tools/testing/lab/tap.sh
. "$LAB/tap.sh"
# shellcheck source=tools/testing/selftests/lib/hosts.sh
. "$SELFTESTS/lib/hosts.sh"
# shellcheck source=tools/testing/selftests/lib/net.sh
. "$SELFTESTS/lib/net.sh"
# shellcheck source=tools/testing/selftests/lib/rdma.sh
. "$SELFTESTS/lib/rdma.sh"
# shellcheck source=tools/testing/selftests/lib/pci.sh
. "$SELFTESTS/lib/pci.sh"
# shellcheck source=tools/testing/selftests/lib/storage.sh
. "$SELFTESTS/lib/storage.sh"
# shellcheck source=tools/testing/selftests/lib/nfs.sh
. "$SELFTESTS/lib/nfs.sh"
# shellcheck source=tools/testing/selftests/lib/lio.sh
. "$SELFTESTS/lib/lio.sh"
# shellcheck source=tools/testing/selftests/lib/iser.sh
. "$SELFTESTS/lib/iser.sh"
# shellcheck source=tools/testing/selftests/lib/srp.sh
. "$SELFTESTS/lib/srp.sh"
# shellcheck source=tools/testing/selftests/lib/nvme.sh
. "$SELFTESTS/lib/nvme.sh"
# shellcheck source=tools/testing/selftests/lib/pair.sh
. "$SELFTESTS/lib/pair.sh"
# shellcheck source=tools/testing/selftests/lib/programs.sh
. "$SELFTESTS/lib/programs.sh"
# shellcheck source=tools/testing/selftests/lib/cross.sh
. "$SELFTESTS/lib/cross.sh"
# shellcheck source=tools/testing/selftests/lib/trace.sh
. "$SELFTESTS/lib/trace.sh"

# libibverbs loads the provider that "build_provider" made.
if [[ ${WEIR_PREFIX:-} ]]; then
	export RDMAV_DRIVERS=$WEIR_PREFIX/lib/libweir
fi

# Where a case that hangs leaves its output for the host.
if is_guest; then
	TAP_LOG=/run/logs/last-case
fi

# boot_guest [VM-OPTION...]: run this script again, in a guest.
boot_guest()
{
	local options=(${WEIR_LOGS:+--logs "$WEIR_LOGS"} ${WEIR_DMA:+--dma "$WEIR_DMA"})

	! on_pci || options+=(--pci)
	[[ $PEER != pci || " $* " != *" --peer "* ]] || options+=(--peer-pci)
	"$LAB/vm" "${options[@]}" "$@" "$(realpath "$0")"
}

# in_guest [VM-OPTION...]: the rest of this script runs in a guest.
in_guest()
{
	is_guest && return
	boot_guest "$@"
	exit
}

# Whether this is a part of "make test-long".
is_long_run()
{
	[[ ${WEIR_LONG:-} ]]
}

on_realtime_kernel()
{
	[[ $(uname -v) == *PREEMPT_RT* ]]
}

# short_or_long A B: print the one for this run.
short_or_long()
{
	is_long_run && echo "$2" || echo "$1"
}

# The debug kernel has KASAN, whose quarantine keeps what was freed, and no slub_debug.
# There, kmemleak looks for leaks when the guest ends.
can_count_slab()
{
	[[ $(guest_kernel) != debug ]]
}

# Install the provider under WEIR_PREFIX, before the guest boots.
build_provider()
{
	[[ $PROVIDER == weir && -z ${WEIR_PREFIX:-} ]] || return 0
	WEIR_PREFIX=$("$LAB/make-tools") || exit
	export WEIR_PREFIX
}

# put FILE VALUE, for configfs and its like.
put()
{
	echo "$2" >"$1" || fail "$1 refuses '$2'"
}

# value_of NAME: in the lines of "name value" on standard input. Fails if it is not there.
value_of()
{
	awk -v name="$1" '$1 == name { print $2; found = 1 } END { exit !found }'
}

# logged PREFIX NAME: the value of NAME=VALUE in the kernel's last line with PREFIX.
logged()
{
	dmesg | grep -F "$1" | grep -oP " $2=\\K\\S+" | tail -n 1 ||
		fail "the kernel logged no '$1' with $2"
}

# kernel_said TEXT
kernel_said()
{
	[[ $(dmesg) == *"$1"* ]]
}

# The same as a check, which shows the log if it fails.
expect_said()
{
	kernel_said "$1" || fail "no '$1' in: $(dmesg)"
}

# build_tool NAME [LIBRARY...]: compile NAME.c and the test library into TOOLS with
# CC, before the guest boots.
build_tool()
{
	local lib=$TOP/tools/testing/lib sources

	TOOLS=$(work_dir)/tools
	is_guest && return
	mkdir -p "$TOOLS"
	sources=("$SELFTESTS/$1.c" "$lib"/{check,clock,rnd}.c)
	[[ $* != *-libverbs* ]] || sources+=("$lib/ibv/qp.c")
	"${CC:-gcc}" -O2 -g -Wall -Wextra -Werror -D_GNU_SOURCE -I"$TOP/tools/include" -I"$lib" \
		-o "$TOOLS/$1.$$" "${sources[@]}" -lz "${@:2}" || exit
	mv "$TOOLS/$1.$$" "$TOOLS/$1"
}
