# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# SRP with LIO and ib_srp, between the usual links; see storage.sh. RoCE has no
# subnet administrator, so the login goes through rdma_cm.

SRP_PORT=5555

# SRP names a port by its first GID.
srp_gid()
{
	tr -d : <"/sys/class/infiniband/$1/ports/1/gids/0"
}

srp_group()
{
	echo "$LIO/srpt/0x$(srp_gid "$SERVER_LINK")/tpgt_1"
}

# An initiator is known by an extension, here 0, and the low half of its GID.
srp_acl()
{
	echo "$(srp_group)/acls/0x0000000000000000$(srp_gid "$CLIENT_LINK" | cut -c17-)"
}

srp_serve()
{
	local group acl

	group=$(srp_group)
	acl=$(srp_acl)
	modprobe ib_srpt
	lio_add_lun "$group"
	mkdir -p "$acl/lun_0"
	ln -s "$group/lun/lun_0" "$acl/lun_0/lun"
	put "$LIO/srpt/discovery_auth/rdma_cm_port" "$SRP_PORT"
	put "$group/enable" 1
}

srp_stop()
{
	local group acl

	group=$(srp_group)
	acl=$(srp_acl)
	put "$group/enable" 0
	put "$LIO/srpt/discovery_auth/rdma_cm_port" 0
	rm "$acl/lun_0/lun"
	rmdir "$acl/lun_0" "$acl"
	lio_remove_lun "$group"
}

srp_connect()
{
	local guid

	guid=$(</sys/module/ib_srpt/parameters/srpt_service_guid)
	modprobe -a ib_srp sd_mod
	put "/sys/class/infiniband_srp/srp-$CLIENT_LINK-1/add_target" \
		"id_ext=$guid,ioc_guid=$guid,dest=$1:$SRP_PORT"
	eventually use_disk '/sys/class/srp_host/*/device/target*/*/block/*'
}

srp_disconnect()
{
	rm "$REMOTE"
	put "$(compgen -G '/sys/class/srp_remote_ports/*/delete')" 1
	eventually not compgen -G '/sys/class/srp_host/*' >/dev/null
}
