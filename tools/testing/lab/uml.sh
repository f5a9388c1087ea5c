# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Scripts that run on User-Mode Linux, where siw can stand beside weir and rxe.
# This is the one file that they include.

# shellcheck source=tools/testing/selftests/lib/selftest.sh
. "$(dirname "${BASH_SOURCE[0]}")/../selftests/lib/selftest.sh"

# in_uml uml|bench SECONDS [NAME=VALUE...]: the rest of this script runs on UML,
# with that build of the modules, with these variables and with every WEIR_ one.
# UML has no PCI and one CPU, so WEIR_BUS=pci or another WEIR_KERNEL runs it in QEMU.
# So does a host that UML cannot run on, except for a benchmark. "kunit" says why.
in_uml()
{
	local kernel fault=

	is_guest && return
	if ! on_pci && [[ $(guest_kernel) == stock ]]; then
		kernel=$("$LAB/make-kernel" "$1") || exit
		fault=$(uml_fault "$kernel") || true
		[[ -z $fault || $1 != bench ]] || die "$fault"
	fi
	if [[ ! ${kernel:-} || $fault ]]; then
		boot_guest --timeout $((3 * $2)) env "${@:3}"
	else
		strictly run_in_uml "$kernel" "$@"
	fi
	exit
}

# in_uml_after BUILD SECONDS: like "in_uml", once the function BUILD has filled the
# directory SCRATCH on the host. BUILT is its status, for a case to check.
in_uml_after()
{
	is_guest && return
	make_scratch
	strictly "$1"
	BUILT=$?
	in_uml uml "$2" "SCRATCH=$SCRATCH" "BUILT=$BUILT"
}

run_in_uml()
{
	local logs=${WEIR_LOGS:-$(work_dir)/logs/${0##*/}} kernel=$1 modules
	local name variables=()

	shift
	modules=$("$LAB/make-modules" "$1")
	mkdir -p "$logs"
	rm -f "$logs/status"
	: >"$logs/stdout"
	for name in "${!WEIR_@}"; do
		variables+=("$name=${!name}")
	done
	boot_uml "$kernel" "$2" env "${variables[@]}" "WEIR_MODULES=$modules" "${@:3}" \
		"$LAB/uml-init" "$logs" "$(realpath "$0")" >"$logs/console" &
	tail -n +1 -f --pid $! "$logs/stdout"

	! kernel_complaints "$logs/console" || die "the kernel complained; see $logs/console"
	[[ -s $logs/status ]] || die "the run did not reach its end; see $logs"
	exit "$(<"$logs/status")"
}

on_debian_kernel()
{
	[[ $WEIR_GUEST != uml && $(guest_kernel) != debug ]]
}

# logged_error NAME NUMBER: as the kernel prints it. Only Debian's has the names.
logged_error()
{
	if on_debian_kernel; then
		echo "-$1"
	else
		echo "-$2"
	fi
}

load_module()
{
	modprobe -d "$WEIR_MODULES" "$@"
}

# load_provider weir|rxe|siw: until the case ends. rxe and weir both want UDP
# port 4791, so they must take turns.
load_provider()
{
	local -A modules=([weir]=weir_soft [rxe]=rdma_rxe [siw]=siw)

	use_provider "$1"
	! on_pci || return 0
	[[ $1 != siw ]] || ! on_debian_kernel || skip "Debian's kernels have no siw"
	load_module "${modules[$1]}"
	defer load_module -r "${modules[$1]}"
}

# add_lone_link PROVIDER: CLIENT_LINK, with CLIENT_IP, to connect to itself.
add_lone_link()
{
	load_provider "$1"
	if on_pci; then
		add_function_pair 1500
	else
		add_veth
		add_link "$CLIENT_LINK" veth0
	fi
	configure veth0 "$CLIENT_IP/24" "$CLIENT_IP6/64"
}
