# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Counting what connections hold, to see that they give it all back. The guest needs
# --track-slab.
#
# Three things stay until the device goes, and are left out: the CQs in ib_core's pool,
# of which the users are counted, the leaves of the engine's tables, and one entry for
# each index of the GID table that has been used.

CENSUS_MODULES='weir_[a-z]+|rdma_rxe|ib_core|ib_cm|rdma_cm|rpcrdma|ib_isert?|nvmet?_rdma'
CENSUS_USERS='sunrpc|nfs(d|v4)?|nvme(t|_core|_fabrics)|.*iscsi.*|target_core_.*'

count_resources()
{
	rdma resource show | awk '{
		for (i = 3; i < NF; i += 2)
			if ($i != "cq")
				print "resource", $2, $i, $(i + 1)
	}'
	rdma resource show cq | awk '{
		for (i = 1; i < NF; i++)
			field[$i] = $(i + 1)
		users[$2] += field["users"]
		own[$2] += field["comm"] != "[ib_core]"
	}
	END {
		for (link in users)
			print "resource", link ":", "cq", own[link], "cq-users", users[link]
	}'
}

# The device's own counts. Its CQs, which include the pool, must be those of ib_core.
count_device_objects()
{
	local link cqs

	[[ $PROVIDER == weir ]] || return 0
	for link in "$CLIENT_LINK" "$SERVER_LINK"; do
		cqs=$(rdma resource show cq dev "$link" | wc -l)
		counters "$link" | awk -v link="$link:" -v cqs="$cqs" '
			$1 == "active_cqs" { $1 = "unlisted_cqs"; $2 -= cqs }
			/^(active|unlisted)_/ { print "resource", link, $0 }'
	done
}

# Without those that other modules hold, since consumers load some on first use.
count_references()
{
	awk -v modules="^($CENSUS_MODULES|$CENSUS_USERS)\$" '$1 ~ modules {
		held = $3 - gsub(/[a-z0-9_],/, "", $4)
		if (held > 0)
			print "references", $1, held
	}' /proc/modules
}

# Live objects, by the function that asked for them
count_objects()
{
	awk -v modules="^\\\\[($CENSUS_MODULES)\\\\]\$" '
	function end_trace() {
		# The receive buffers of QP1 are replaced as they are used.
		sub(/ib_mad_recv_done/, "ib_mad_post_receive_mads", caller)
		if (caller && !kept && caller != "weir_gid_set")
			live[caller] += objects
		caller = kept = found = ""
	}
	$1 ~ /^[0-9]+$/ { end_trace(); objects = $1; next }
	/ib_cq_pool_get|weir_table_add/ { kept = 1 }
	!found && !/k[vmz]+alloc|kmem|alloc_skb|weir_alloc\+/ {
		found = 1
		if ($2 ~ modules)
			caller = substr($1, 1, index($1, "+") - 1)
	}
	END {
		end_trace()
		for (caller in live)
			print "objects", caller, live[caller]
	}' /sys/kernel/debug/slab/{kmalloc-{,cg-}[0-9]*,skbuff_head_cache}/alloc_traces
	awk -v modules="^\\\\[($CENSUS_MODULES)\\\\]\$" '$4 ~ modules { bytes[$4] += $2 }
	END {
		for (module in bytes)
			print "vmalloc", module, bytes[module]
	}' /proc/vmallocinfo
}

# The KiB that kmalloc() has taken straight from the page allocator. No trace tells
# whose they are.
large_objects()
{
	echo 1 >/proc/sys/vm/stat_refresh
	awk '$1 == "Slab:" { kib += $2 } / slabdata / { kib -= 4 * $6 * $(NF - 1) }
	END { print kib }' /proc/meminfo /proc/slabinfo
}

count_handles()
{
	{
		count_resources
		count_device_objects
		count_references
	} | sort
}

count_memory()
{
	# What is freed after a grace period
	echo 2 >/proc/sys/vm/drop_caches
	if [[ -e /sys/module/rcutree/parameters/do_rcu_barrier ]]; then
		echo 1 >/sys/module/rcutree/parameters/do_rcu_barrier
	else
		sleep 6
	fi
	count_objects | sort
}

take_census()
{
	count_handles >/run/census.handles
	can_count_slab || return 0
	count_memory >/run/census.memory
	large_objects >/run/census.large
	[[ $PROVIDER != weir ]] || grep -q '^objects weir_ud_alloc ' /run/census.memory ||
		fail "the census does not see the device's QPs"
}

# is_back KIND SECONDS: wait for the counts to be as they were, or show what differs.
# After a failure there is no hope of that.
# shellcheck disable=SC2154 # from tap.sh
is_back()
{
	local limit=$((SECONDS + (tap_failures ? 0 : $2 * SLOWER))) changes

	until changes=$("count_$1" | diff "/run/census.$1" -); do
		((SECONDS < limit)) || fail "$changes"
		sleep 3
	done
}

# The connection manager retries a disconnection for over a minute.
handles_are_back()
{
	is_back handles 120
	awk '$1 == "resource" { all[$2] = all[$2] substr($0, length($1 $2) + 2) }
	END { for (link in all) print link all[link] }' /run/census.handles
}

memory_is_back()
{
	local large

	can_count_slab || skip "kmemleak looks for leaks here"
	is_back memory 20
	awk '$1 == "objects" { sum += $3 } END { print sum, "objects, as at the start" }' \
		/run/census.memory
	large=$(($(large_objects) - $(</run/census.large)))
	printf 'large objects of the whole kernel: %+d KiB\n' "$large"
	# Above the noise of 1 MiB, and below the 12 of the least leak in 1,000 NVMe rounds
	expect "KiB more in large objects" "$large" -le 4096
}

qp1_is_ready()
{
	expect "QP1s that are ready to send" \
		"$(rdma resource show qp | grep -c ' lqpn 1 type GSI state RTS ')" -eq 2
}

check_census()
{
	check "every QP, CQ, MR, PD, CM ID and module reference is given back" handles_are_back
	check "all memory is given back" memory_is_back
	check "QP1 is alive on both links" qp1_is_ready
}
