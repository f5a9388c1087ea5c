# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# For scripts that run cases of weir-verbs-test. This is the one file that they
# include.

# shellcheck source=tools/testing/lab/uml.sh
. "$(dirname "${BASH_SOURCE[0]}")/../lab/uml.sh"
# shellcheck source=tools/testing/lab/memory.sh
. "$LAB/memory.sh"

BUILD=$(work_dir)/verbs
NOBODY=65534

# Before the guest boots.
build_verbs_test()
{
	is_guest && return
	build_provider
	(
		lock "$BUILD"
		make -s -C "$TOP/tools/testing/verbs" O="$BUILD" PROVIDER="$WEIR_PREFIX"
	) || exit
}

# The cache may be closed to other users.
install_for_all()
{
	mkdir /run/verbs
	cp -a "$BUILD/weir-verbs-test" "$WEIR_PREFIX"/lib/lib* /run/verbs
	chmod -R a+rX /run/verbs
	ulimit -l unlimited
	export LD_LIBRARY_PATH=/run/verbs RDMAV_DRIVERS=/run/verbs/libweir
	VERBS_TEST=(/run/verbs/weir-verbs-test -d "$CLIENT_LINK" -p "$SERVER_LINK")
	load_user_access
	chmod a+rw /dev/infiniband/rdma_cm
	[[ ! -e /dev/udmabuf ]] || chmod a+rw /dev/udmabuf
}

# verbs_test [ARGUMENT...]: as an ordinary user.
verbs_test()
{
	setpriv --reuid "$NOBODY" --regid "$NOBODY" --clear-groups "${VERBS_TEST[@]}" "$@"
}

# verbs_cases CASE...: within one check, and print what they say.
verbs_cases()
{
	local output

	output=$(verbs_test "$@") || fail "$output"
	sed -n 's/^#   //p' <<<"$output"
}

# staged CASE CMD...: CMD runs once the case is ready, and the case hears when it
# has ended.
staged()
{
	local line from to pid

	coproc verbs_test "$1"
	pid=$!
	exec {from}<&"${COPROC[0]}" {to}>&"${COPROC[1]}"
	read -r line <&"$from"
	if [[ $line == "# ready" ]]; then
		"${@:2}"
		echo >&"$to"
	fi
	line+=$'\n'$(cat <&"$from")
	wait "$pid" || fail "$line"
	sed -n 's/^#   //p' <<<"$line"
}

# What ib_core and the devices hold, the pinned pages, and the modules' users.
holdings()
{
	rdma resource show
	grep -s '' /sys/class/infiniband/*/ports/1/hw_counters/active_* || true
	# With several CPUs, each keeps a part of the counts.
	[[ ! -e /proc/sys/vm/stat_refresh ]] || cat /proc/sys/vm/stat_refresh
	awk '/^nr_foll_pin_acquired/ { pins += $2 } /^nr_foll_pin_released/ { pins -= $2 }
		/^(weir_|ib_core_ext|rdma_example)/ { print $1, $3 }
		END { print "pinned pages", pins }' /proc/vmstat /proc/modules
}

holdings_return_to()
{
	local limit=$((SECONDS + 10 * SLOWER))

	until [[ $(holdings) == "$1" ]]; do
		((SECONDS < limit)) || diff <(echo "$1") <(holdings)
		sleep 0.2
	done
}
