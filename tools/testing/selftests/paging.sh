#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# On-demand paging on two CPUs, with swap and huge pages.
# shellcheck source=tools/testing/verbs/lib.sh
. "$(dirname "$0")/../verbs/lib.sh"
# shellcheck source=tools/testing/selftests/lib/pressure.sh
. "$SELFTESTS/lib/pressure.sh"
build_verbs_test
# Before Linux 6.5, secret memory is off unless asked for.
in_guest --timeout 900 --append secretmem.enable=1

add_swap()
{
	modprobe brd rd_nr=1 rd_size=131072
	mkswap -q /dev/ram0
	swapon /dev/ram0
	defer swapoff /dev/ram0
}

# Each round moves what it can, from under the device too.
keep_compacting()
{
	daemon compact sh -c 'while echo 1 >/proc/sys/vm/compact_memory; do sleep 0.3; done'
	defer stop_daemon compact
}

swaps()
{
	local before

	before=$(memory vmstat pswpin)
	keep_compacting
	verbs_cases paging/under_reclaim_and_fork
	expect "pages swapped in" $(($(memory vmstat pswpin) - before)) -ge 256
}

huge_pages()
{
	put /proc/sys/vm/nr_hugepages 3
	verbs_cases paging/huge_pages/hugetlb paging/huge_dmabuf
}

transparent_huge_pages()
{
	! on_realtime_kernel || skip "a real-time kernel has none"
	put /sys/kernel/mm/transparent_hugepage/enabled always
	verbs_cases paging/huge_pages/transparent
}

slow_page()
{
	local driver=/sys/bus/pseudo/drivers/scsi_debug disk

	modprobe -a sd_mod scsi_debug
	defer modprobe -r scsi_debug
	eventually compgen -G "$driver/adapter0/host*/target*/*/block/*/dev"
	disk=$(cat "$driver"/adapter0/host*/target*/*/block/*/dev)
	mknod -m 444 /run/slow b "${disk%:*}" "${disk#*:}"
	# In jiffies: 4 seconds
	put "$driver/delay" 1000
	verbs_cases paging/a_slow_page_stalls_one_qp
}

prepare install_for_all
prepare load_provider weir
prepare add_wire 1500
prepare add_swap
idle=$(holdings)
check "the right bytes arrive under reclaim, swap, migration and fork" swaps
check "munmap and mremap take pages from a transfer" \
	verbs_cases paging/{nothing_lands_after_munmap,follows_the_address_space}
check "huge pages" huge_pages
check "transparent huge pages" transparent_huge_pages
check "a slow page, and advice to fetch it, hold up no other QP" slow_page
check "secret memory is refused" verbs_cases paging/secret_memory
check "nothing is left" holdings_return_to "$idle"
finish
