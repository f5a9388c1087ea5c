# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# NVMe over Fabrics with nvmet and nvme-cli; see storage.sh.

NVME_NQN=nqn.2014-08.org.nvmexpress:weir-test
NVMET_SUBSYSTEM=/sys/kernel/config/nvmet/subsystems/$NVME_NQN
NVMET_PORT=/sys/kernel/config/nvmet/ports/1
NVME_DISK='/sys/class/nvme-subsystem/*/nvme*n1'

nvme_serve()
{
	local namespace=$NVMET_SUBSYSTEM/namespaces/1 family=ipv4

	[[ $1 != *:* ]] || family=ipv6
	modprobe "nvmet_$TRANSPORT"
	mount_configfs
	mkdir "$NVMET_SUBSYSTEM" "$namespace" "$NVMET_PORT"
	put "$NVMET_SUBSYSTEM/attr_allow_any_host" 1
	put "$namespace/device_path" "$BACKING"
	put "$namespace/buffered_io" $((!PROTECTED))
	if ((PROTECTED)); then
		put "$NVMET_SUBSYSTEM/attr_pi_enable" 1
		put "$NVMET_PORT/param_pi_enable" 1
	fi
	# A host drops a namespace that comes back from a restart with another.
	put "$namespace/device_uuid" 77777777-7777-4777-8777-777777777777
	put "$namespace/enable" 1
	put "$NVMET_PORT/addr_trtype" "$TRANSPORT"
	put "$NVMET_PORT/addr_adrfam" "$family"
	put "$NVMET_PORT/addr_traddr" "$1"
	put "$NVMET_PORT/addr_trsvcid" 4420
	ln -s "$NVMET_SUBSYSTEM" "$NVMET_PORT/subsystems"
}

nvme_stop()
{
	rm "$NVMET_PORT/subsystems/$NVME_NQN"
	rmdir "$NVMET_PORT" "$NVMET_SUBSYSTEM/namespaces/1" "$NVMET_SUBSYSTEM"
}

# nvme_connect ADDRESS [NVME-CONNECT-OPTION...]
nvme_connect()
{
	modprobe "nvme_$TRANSPORT"
	nvme connect --transport="$TRANSPORT" --trsvcid=4420 --nqn="$NVME_NQN" \
		--traddr="$1" --keep-alive-tmo=$((5 * SLOWER)) "${@:2}" >/dev/null
	eventually use_disk "$NVME_DISK"
}

nvme_disconnect()
{
	rm "$REMOTE"
	nvme disconnect --nqn="$NVME_NQN" >/dev/null
}

no_nvme_controllers()
{
	not compgen -G '/sys/class/nvme/nvme*' >/dev/null
}
