# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# NFS/RDMA with the kernel's client and server; see storage.sh.

NFS_MOUNT=/run/nfs

# The server listens on every address.
nfs_serve()
{
	modprobe -a nfsd rpcrdma
	mount -t nfsd nfsd /proc/fs/nfsd
	mkdir -p /run/rpcbind
	daemon rpcbind rpcbind -f
	eventually rpc_answers portmapper
	exportfs -i -o rw,fsid=0,insecure,no_root_squash,no_subtree_check "*:$EXPORT"
	daemon mountd rpc.mountd --foreground
	eventually rpc_answers mountd
	rpc.nfsd --grace-time 10 --lease-time 10 4
	put /proc/fs/nfsd/portlist "rdma 20049"
	# This only saves a wait, and is refused if there is none to save.
	echo Y 2>/dev/null >/proc/fs/nfsd/v4_end_grace || true
}

rpc_answers()
{
	rpcinfo -T tcp 127.0.0.1 "$1" >/dev/null 2>&1
}

nfs_stop()
{
	rpc.nfsd 0
	exportfs -ua
	stop_daemon mountd
	stop_daemon rpcbind
	umount /proc/fs/nfsd
}

# nfs_connect ADDRESS [VERSION [MOUNT-OPTIONS]]
nfs_connect()
{
	local host=$1 version=${2:-4.2} proto=$TRANSPORT port=20049 path=/ options=${3:+,$3}

	[[ $host != *:* ]] || host=[$host] proto=${proto}6
	[[ $TRANSPORT == rdma ]] || port=2049
	[[ $version != 3 ]] || path=$EXPORT options+=,nolock,mountproto=${proto/rdma/tcp}
	modprobe rpcrdma
	mkdir -p "$NFS_MOUNT"
	mount -t nfs -o "vers=$version,proto=$proto,port=$port,retry=0$options" \
		"$host:$path" "$NFS_MOUNT"
	grep -q " $NFS_MOUNT .*vers=$version,.*proto=$TRANSPORT" /proc/mounts
	ln -sfn "$NFS_MOUNT/${BACKING##*/}" "$REMOTE"
}

nfs_disconnect()
{
	rm "$REMOTE"
	eventually umount -q "$NFS_MOUNT"
}

# The listing comes back in a reply chunk, which plain reads never use.
nfs_long_directory()
{
	local names

	mkdir "$EXPORT/long"
	names=$(seq -f 'a-file-with-a-name-of-some-length-%03g' 300)
	(cd "$EXPORT/long" && xargs touch <<<"$names")
	diff - <(ls "$NFS_MOUNT/long") <<<"$names"
}

# check_nfs VERSION: mount it on the usual network, and run its cases.
check_nfs()
{
	prepare attach nfs "$SERVER_IP" "$1"
	check_storage "NFSv$1"
	check "NFSv$1: writes of an odd size" write_and_compare 20000 333
	check "NFSv$1: reads of an odd size" read_and_compare 20000 333
	check "NFSv$1: a directory too long for an inline reply" nfs_long_directory
}
