#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# One user against the rest: memory, objects, the kernel log and sequence numbers.
# shellcheck source=tools/testing/verbs/lib.sh
. "$(dirname "$0")/../verbs/lib.sh"
build_verbs_test
in_uml uml 900

STRANGER=65533
FAIL_PAGES=/sys/kernel/debug/fail_page_alloc
# Of verbs/fixture.c
PSN=$((0xfffff8))

add_cgroup()
{
	mkdir /run/cgroup
	mount -t cgroup2 none /run/cgroup
	put /run/cgroup/cgroup.subtree_control +memory
}

# Each of the cases that match $1 gets a new cgroup.
in_cgroups()
{
	local names name

	needs_soft
	names=$(verbs_test -l "shares/$1")
	for name in $names; do
		mkdir -p /run/cgroup/user
		(
			put /run/cgroup/user/cgroup.procs "$BASHPID"
			verbs_cases "$name"
		)
		eventually rmdir /run/cgroup/user
	done
}

# watch_throttling SECOND: until then, log where the case's process sleeps for its cgroup.
watch_throttling()
{
	local pid stack

	pid=$(pgrep -n weir-verbs-test)
	mkdir /run/cgroup/slow
	put /run/cgroup/slow/memory.high 4096
	put /run/cgroup/slow/cgroup.procs "$pid"
	while stack=$(cat "/proc/$pid/stack"); do
		[[ $stack != *over_high* ]] || echo "$stack"
		((SECONDS < $1)) || put /run/cgroup/slow/memory.high max
		sleep 0.05
	done >/run/stacks 2>/dev/null &
}

throttled_outside_commands()
{
	needs_soft
	[[ $WEIR_GUEST == uml ]] || skip "it needs allocations that fail on request"
	# As when memory is fragmented, the page list is built from single pages.
	allow_faults
	put "$FAIL_PAGES/task-filter" N
	put "$FAIL_PAGES/min-order" 6
	put "$FAIL_PAGES/probability" 100
	defer put "$FAIL_PAGES/probability" 0
	staged shares/large_region watch_throttling $((SECONDS + 20))
	grep -q over_high /run/stacks || fail "the process was never throttled"
	not grep -B 8 weir_ib_cmd /run/stacks
}

others_have_room()
{
	"${VERBS_TEST[@]}" shares/the_reserve >/run/output || fail "$(</run/output)"
	load_module rdma_example "listen=$SERVER_IP" "connect=$SERVER_IP" blocks=2
	load_module -r rdma_example
}

quietly()
{
	dmesg -C
	"$@"
	expect "the kernel log" "$(dmesg -l emerg,alert,crit,err,warn,notice,info)" = ""
}

# psns_for UID: those of the connection's near end.
psns_for()
{
	setpriv --reuid "$1" rdma resource show qp link "$CLIENT_LINK/1" type RC |
		grep -o 'rq-psn [0-9]* sq-psn [0-9]*'
}

who_sees_psns()
{
	expect "for root" "$(psns_for 0)" = "rq-psn $PSN sq-psn $PSN"
	expect "for the owner" "$(psns_for "$NOBODY")" = "rq-psn $PSN sq-psn $PSN"
	expect "for another user" "$(psns_for "$STRANGER")" = "rq-psn 0 sq-psn 0"
}

prepare install_for_all
prepare load_provider weir
prepare add_wire 1500
prepare add_cgroup
check "only its owner and root see the PSNs of a QP" staged shares/connection who_sees_psns
check "a process's mistakes stay out of the kernel log" quietly verbs_cases shares/mistakes
check "each kind of object is charged to its cgroup" in_cgroups charged
check "so are the page tables that a prefetch fills" in_cgroups prefetched_tables
check "a user with all address handles leaves a reserve" \
	staged shares/all_address_handles others_have_room
! is_long_run || check "a user with all windows leaves a reserve" \
	staged shares/all_windows others_have_room
! is_long_run || check "a throttled user holds up no one's commands" throttled_outside_commands
finish
