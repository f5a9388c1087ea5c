# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# iSER with LIO and open-iscsi; see storage.sh.

ISER_IQN=iqn.2003-01.org.linux-iscsi.weir:test
LIO_GROUP=$LIO/iscsi/$ISER_IQN/tpgt_1
ISER_DISK='/sys/class/iscsi_session/*/device/target*/*/block/*'

iser_portal()
{
	if [[ $1 == *:* ]]; then
		echo "[$1]:3260"
	else
		echo "$1:3260"
	fi
}

iser_serve()
{
	local portal

	portal=$LIO_GROUP/np/$(iser_portal "$1")
	modprobe -a iscsi_target_mod ib_isert
	lio_add_lun "$LIO_GROUP"
	# A portal listens on TCP too, where siw wants the same port.
	if [[ $PROVIDER == siw ]]; then
		unshare --net mkdir "$portal"
	else
		mkdir "$portal"
	fi
	put "$portal/iser" 1
	put "$LIO_GROUP/attrib/authentication" 0
	put "$LIO_GROUP/attrib/generate_node_acls" 1
	put "$LIO_GROUP/attrib/demo_mode_write_protect" 0
	put "$LIO_GROUP/attrib/t10_pi" "$PROTECTED"
	put "$LIO_GROUP/enable" 1
}

iser_stop()
{
	local limit=$((SECONDS + 5 * SLOWER))

	# LIO frees the group under a thread that is still closing a session after its logout.
	while ((SECONDS <= limit)) && grep -qsx iscsi_trx /proc/[0-9]*/comm; do
		sleep 0.2
	done
	# ib_isert leaks the CM ID of a request that comes while its portal goes, and
	# crashes on that when the link goes. So an initiator in this guest waits.
	pkill -STOP -x iscsid || true
	put "$LIO_GROUP/enable" 0
	rmdir "$LIO_GROUP"/np/*
	pkill -CONT -x iscsid || true
	lio_remove_lun "$LIO_GROUP"
}

# iser_start_initiator ADDRESS [SETTING=VALUE...], with the names of iscsid.conf.
iser_start_initiator()
{
	local node=(iscsiadm -m node -T "$ISER_IQN" -p "$(iser_portal "$1")" -I iser)
	local setting update=()
	# open-iscsi's own, on a guest of the usual speed
	local -A values=(["node.conn[0].timeo.login_timeout"]=$((15 * SLOWER))
		["node.conn[0].timeo.noop_out_timeout"]=$((5 * SLOWER))
		["node.session.timeo.replacement_timeout"]=$((120 * SLOWER)))

	# LIO starts and stops this timer when a login replaces a session. At open-iscsi's 0 s
	# it may fire in between, and lockdep then reports LIO's tpg_state_lock.
	values["node.session.iscsi.DefaultTime2Retain"]=20
	modprobe -a ib_iser sd_mod
	echo "InitiatorName=$ISER_IQN-initiator" >/etc/iscsi/initiatorname.iscsi
	daemon iscsid iscsid --foreground
	eventually grep -q ISCSIADM /proc/net/unix
	"${node[@]}" -o new >/dev/null
	for setting in "${@:2}"; do
		values[${setting%%=*}]=${setting#*=}
	done
	for setting in "${!values[@]}"; do
		update+=(-n "$setting" -v "${values[$setting]}")
	done
	"${node[@]}" -o update "${update[@]}"
}

iser_stop_initiator()
{
	iscsiadm -m node -T "$ISER_IQN" -o delete
	stop_daemon iscsid
}

iser_login()
{
	iscsiadm -m node -T "$ISER_IQN" --login >/dev/null
}

# Linux removes a SCSI target from a workqueue for reclaim, and warns if that has to wait for
# runtime power management. A target that is kept on has no such work.
iser_logout()
{
	local control

	for control in /sys/class/iscsi_session/*/device/target*/power/control; do
		[[ ! -e $control ]] || echo on >"$control"
	done
	iscsiadm -m node -T "$ISER_IQN" --logout >/dev/null
}

# iser_command_timeout [SECONDS]: by default Linux's own, on a guest of the usual speed.
# Its initiator crashes if a connection ends while it aborts a command.
# shellcheck disable=SC2120 # the consumers' tests pass one
iser_command_timeout()
{
	put "$(compgen -G "$ISER_DISK/device/timeout")" "${1:-$((30 * SLOWER))}"
}

# iser_connect ADDRESS [SETTING=VALUE...]
iser_connect()
{
	iser_start_initiator "$@"
	iser_login
	grep -qx iscsi_iser /sys/class/scsi_host/*/proc_name
	eventually use_disk "$ISER_DISK"
	iser_command_timeout
}

iser_disconnect()
{
	rm "$REMOTE"
	iser_logout
	iser_stop_initiator
}
