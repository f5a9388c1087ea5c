// SPDX-License-Identifier: GPL-2.0
/* The devices whose drivers offer the extended verbs. */
#include <linux/xarray.h>

#include "ext_priv.h"

/* By address: a device has no index until it is registered, and clients ask before that. */
static DEFINE_XARRAY(ib_ext_devices);

/**
 * ib_ext_register_device() - offer the extended verbs on a device
 * @device: a device that is not yet registered with ib_core
 * @ops: the verbs, which must last as long as the device
 *
 * Context: May sleep.
 * Return: 0, -EBUSY if @device has them already, or -ENOMEM.
 */
int ib_ext_register_device(struct ib_device *device,
			   const struct ib_ext_ops *ops)
{
	return xa_insert(&ib_ext_devices, ib_ext_key(device), (void *)ops,
			 GFP_KERNEL);
}
EXPORT_SYMBOL_GPL(ib_ext_register_device);

/**
 * ib_ext_unregister_device() - withdraw the extended verbs
 * @device: a device that has no clients left. It need not have had the verbs.
 *
 * The driver must call this before @device is freed.
 */
void ib_ext_unregister_device(struct ib_device *device)
{
	xa_erase(&ib_ext_devices, ib_ext_key(device));
}
EXPORT_SYMBOL_GPL(ib_ext_unregister_device);

/**
 * ib_ext_retire_gid() - let the connections of a deleted GID end in good order
 * @attr: the entry, from within the driver's del_gid operation
 *
 * The CM keeps the entry that a connection began with, and ib_core makes no address
 * handle from a deleted RoCEv2 entry, since it wants the interface to pick a port of a
 * bond. So no disconnection can be sent, rdma_cm never reports one, and NFS and iSER keep
 * their QPs for ever. ib_core picks no port for other types of GID, and no look-up finds
 * a deleted entry, so this changes the entry's type.
 *
 * The driver must then take address handles with @attr, and send them from whichever
 * entry has the address now, or fail the send.
 */
void ib_ext_retire_gid(const struct ib_gid_attr *attr)
{
	WRITE_ONCE(((struct ib_gid_attr *)attr)->gid_type, IB_GID_TYPE_ROCE);
}
EXPORT_SYMBOL_GPL(ib_ext_retire_gid);

/* Never NULL. Any context. */
const struct ib_ext_ops *ib_ext_device_ops(const struct ib_device *device)
{
	static const struct ib_ext_ops none;

	return xa_load(&ib_ext_devices, ib_ext_key(device)) ?: &none;
}
