#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A flush for persistence, to an emulated NVDIMM.
# shellcheck source=tools/testing/verbs/lib.sh
. "$(dirname "$0")/../verbs/lib.sh"
build_verbs_test
in_guest --timeout 300 --nvdimm

ND=/sys/bus/nd

# Only a DAX device lets its pages be pinned for long.
add_dax_device()
{
	modprobe -a nfit dax_pmem device_dax
	eventually test -e "$ND/devices/dax0.0"
	put "$ND/devices/dax0.0/uuid" 77777777-7777-4777-8777-777777777777
	put "$ND/devices/dax0.0/mode" ram
	put "$ND/devices/dax0.0/namespace" namespace0.0
	put "$ND/drivers/dax_pmem/bind" dax0.0
	eventually test -c /dev/dax0.0
	chmod a+rw /dev/dax0.0
	ln -s /dev/dax0.0 /run/dax
}

flushes()
{
	on_debian_kernel || skip "the debug kernel has no NVDIMMs"
	! on_realtime_kernel || skip "a real-time kernel has no DAX devices"
	[[ $(uname -r) != 6.1.* ]] || skip "this kernel has no right to flush"
	add_dax_device
	verbs_cases backing/persistent_memory
}

prepare install_for_all
prepare load_provider weir
prepare add_wire 1500
check "a flush writes a range or a region back, and other memory is refused" flushes
finish
