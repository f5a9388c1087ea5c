# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Paths and helpers for the lab's scripts, on the host and inside the lab.

LAB=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
TOP=$(realpath "$LAB/../../..")
WEIR_CACHE=$(realpath -m "${WEIR_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/weir}")
export WEIR_CACHE

say()
{
	printf 'lab: %s\n' "$*" >&2
}

die()
{
	say "$@"
	exit 1
}

# A short name for whatever comes on standard input.
digest()
{
	sha256sum | cut -c1-12
}

# The words of a file, one a line, without its comments.
words_of()
{
	sed 's/#.*//' "$1" | xargs -r -n1
}

# The table that divides the long run, without its comments.
part_rows()
{
	grep '^[a-z]' "$LAB/parts"
}

part_names()
{
	part_rows | awk '!seen[$1]++ { print $1 }'
}

# manual_block PAGE NAME: the indented block after the comment ".. test: NAME".
manual_block()
{
	awk -v mark=".. test: $2" '$0 == mark { marked = 1; next }
		marked && /^    / { print substr($0, 5); found = 1; next }
		found && NF { exit }
		END { exit !found }' "$TOP/Documentation/$1.rst" ||
		die "$1.rst has no block named $2"
}

# The directory in the cache that holds this checkout's builds and logs.
work_dir()
{
	echo "$WEIR_CACHE/work-$(digest <<<"$TOP")"
}

# Sets SCRATCH to a new directory, which goes when this shell exits.
make_scratch()
{
	SCRATCH=$(realpath "$(mktemp -d)")
	trap 'rm -rf "$SCRATCH"' EXIT
}

# lock PATH: be the only one at work on PATH until this shell exits.
lock()
{
	local fd

	mkdir -p "$(dirname "$1")"
	exec {fd}>"$1.lock"
	flock -n "$fd" && return
	say "waiting for another run to finish with $1"
	flock "$fd"
}

# with_progress WHAT LOG CMD...: run a long command with its output in LOG,
# show a sign of life now and then, and show the end of LOG if it fails.
with_progress()
{
	local what=$1 log=$2 start=$SECONDS shown=$SECONDS status=0 line

	shift 2
	say "$what (log: $log)"
	(
		set -o pipefail
		"$@" 2>&1 | tee "$log" | while IFS= read -r line; do
			((SECONDS - shown >= 20)) || continue
			shown=$SECONDS
			say "  $((SECONDS - start)) s: ${line:0:70}"
		done
	) || status=$?
	if ((status)); then
		tail -n 30 "$log" >&2
		die "$what: failed"
	fi
	say "$what: done in $((SECONDS - start)) s"
}

# make_once PATH PROOF WHAT CMD...: have CMD make PATH in the cache, unless the file PROOF
# shows that some run has. Prints PATH.
make_once()
{
	[[ -e $2 ]] || lock "$1"
	[[ -e $2 ]] || with_progress "$3" "$1.log" "${@:4}"
	echo "$1"
}

# headers_release FLAVOUR: the release of the distribution's headers for it.
headers_release()
{
	dpkg-query -W -f '${Depends}' "linux-headers-$1" | grep -oP 'linux-headers-\K[^ ,]+'
}

# stock_release KERNEL: the release of that kernel of the distribution, in its root.
stock_release()
{
	headers_release "$([[ $1 != *rt ]] || echo rt-)amd64"
}

# Debian's other kernels. Each has the root of packages-NAME, where NAME has no "-rt".
OTHER_KERNELS=(backports oldest bookworm rt backports-rt oldest-rt)

is_other_kernel()
{
	[[ " ${OTHER_KERNELS[*]} " == *" $1 "* ]]
}

# The kernel of QEMU guests, by make-modules' name for it.
guest_kernel()
{
	local name=${WEIR_KERNEL:-stock}

	[[ ${name,,} == @(stock|debug) ]] || is_other_kernel "${name,,}" ||
		die "WEIR_KERNEL is one of stock debug ${OTHER_KERNELS[*]}, not '$name'"
	echo "${name,,}"
}

SWITCHES=(bursts predict batch_sends same_host adaptive ecn vector_crc run_inline)

# For a kernel's command line: with WEIR_PLAIN, every fast path is off.
switch_options()
{
	[[ -z ${WEIR_PLAIN:-} ]] || printf 'weir_soft.%s=N ' "${SWITCHES[@]}"
}

# kernel_complaints LOG: print each warning, oops or checker's report in a
# kernel log, with what follows it. Fails if there is none.
kernel_complaints()
{
	local signs=(
		'WARNING:' '\bBUG[: ]' 'Oops' 'Call Trace:' 'Kernel panic' 'UBSAN:'
		'general protection fault' 'blocked for more than' 'detected stall'
		'unregister_netdevice: waiting' 'nobody cared'
		'INFO: trying to register non-static key' 'unreferenced object'
		'DMA-API: .*disabl' 'kmemleak: .*kmemleak_object' 'ODEBUG: .*disabled'
	)

	grep -aE -m 3 -B 5 -A 40 -f <(printf '%s\n' "${signs[@]}") "$1"
}

# boot_uml TREE SECONDS CMD...: run CMD as init of the UML kernel in TREE, on
# this root, and print the console.
boot_uml()
(
	local kernel=$1/linux seconds=$2 init switches

	shift 2
	read -ra switches <<<"$(switch_options)"
	init=$(mktemp)
	# shellcheck disable=SC2064 # the name is local
	trap "rm -f ${init@Q}" EXIT
	printf '#!/bin/bash\nexec %s\n' "${*@Q}" >"$init"
	chmod +x "$init"

	# UML signals its whole process group when it halts.
	setsid -w timeout -k 5 "$seconds" "$kernel" mem=1G rootfstype=hostfs \
		rootflags=/ ro "init=$init" con=null con0=null,fd:1 uml_dir=/tmp \
		loglevel=8 kasan_multi_shot ${WEIR_KMEMLEAK:+kmemleak=on} "${switches[@]}" \
		</dev/null 2>&1 | tr -d '\r' || true
)

# uml_fault TREE: print why the UML kernel in TREE cannot run on this host. Fails if it can.
uml_fault()
{
	local host console

	host=$(</proc/sys/kernel/random/boot_id)
	! grep -qsx "$host" "$1/.ran-on" || return
	console=$(WEIR_KMEMLEAK='' boot_uml "$1" 120 sh -c 'echo it ran; exec busybox poweroff -nf')
	if grep -qx "it ran" <<<"$console"; then
		echo "$host" >"$1/.ran-on"
		return 1
	fi
	echo "User-Mode Linux cannot run on this host:" \
		"$(grep -aim 1 'fail\|panic' <<<"$console" || tail -n 1 <<<"$console")"
}

is_guest()
{
	[[ ${WEIR_GUEST:-} ]]
}
