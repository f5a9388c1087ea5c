// SPDX-License-Identifier: GPL-2.0
/* The one port: its state, its GIDs and its P_Key. */
#include <linux/ethtool.h>
#include <linux/if_ether.h>
#include <linux/rtnetlink.h>
#include <rdma/ib_cache.h>
#include <rdma/ib_mad.h>

#include "weir_ib.h"

static void weir_ib_dispatch(struct weir_ib_dev *dev, enum ib_event_type type)
{
	struct ib_event event = {
		.device = &dev->ibdev,
		.event = type,
		.element.port_num = WEIR_IB_PORT,
	};

	ib_dispatch_event(&event);
}

static void weir_ib_report_failure(struct weir_ib_dev *dev, const char *how)
{
	weir_ib_count(&dev->ibdev, WEIR_IB_CNT_DEVICE_FAILURES, 1);
	ibdev_err(&dev->ibdev, "the device has failed%s\n", how);
	weir_ib_dispatch(dev, IB_EVENT_DEVICE_FATAL);
}

/* A fault's failure lasts until it is cleared, so that consumers can recover. */
static void weir_ib_feign_failure(struct weir_ib_dev *dev, bool fatal)
{
	if (fatal == dev->feigns_failure)
		return;
	WRITE_ONCE(dev->feigns_failure, fatal);
	if (!fatal)
		return;
	weir_ib_report_failure(dev, ", on request");
	weir_ib_fail_all_qps(dev);
}

void weir_ib_event_work(struct work_struct *work)
{
	struct weir_ib_dev *dev = container_of(work, typeof(*dev), event_work);
	enum ib_port_state state = IB_PORT_DOWN;
	struct weir_reply reply;

	if (!dev->flushed && READ_ONCE(dev->cmdq.dead)) {
		dev->flushed = true;
		weir_ib_flush_all(dev);
	}

	/* Before and after its registration, there is no one to tell. */
	if (!ib_device_try_get(&dev->ibdev))
		return;

	if (!dev->failure_reported && weir_ib_failed(dev)) {
		dev->failure_reported = true;
		weir_ib_report_failure(dev, "");
	}

	/* A device that has failed does not answer, which stops it and brings us back. */
	if (!weir_ib_cmd_number(dev, WEIR_CMD_QUERY_PORT, 0, &reply)) {
		weir_ib_feign_failure(dev, reply.port.fatal);
		if (reply.port.up)
			state = IB_PORT_ACTIVE;
	}
	/* The first time, ib_core may have cached either state. */
	if (state != dev->reported_state) {
		if (dev->reported_state == IB_PORT_ACTIVE)
			WRITE_ONCE(dev->times_down, dev->times_down + 1);
		dev->reported_state = state;
		weir_ib_dispatch(dev, state == IB_PORT_ACTIVE ? IB_EVENT_PORT_ACTIVE :
							    IB_EVENT_PORT_ERR);
	}
	ib_device_put(&dev->ibdev);
}

/* The device reports its port. Without this, ib_core would report the interface too. */
void weir_ib_report_port_event(struct ib_device *ibdev, struct net_device *netdev,
			       unsigned long event)
{
}

/* The interface that the device was added on, for dev_put(), or NULL if it has gone. */
struct net_device *weir_ib_own_netdev(struct ib_device *ibdev)
{
	struct net_device *netdev;

	guard(rcu)();
	netdev = rcu_dereference(ibdev->port_data[WEIR_IB_PORT].netdev);
	dev_hold(netdev);
	return netdev;
}

/* ib_core can only show the stand-in. A name means nothing in another namespace. */
static ssize_t parent_show(struct device *device, struct device_attribute *attr, char *buf)
{
	struct net_device *netdev = weir_ib_own_netdev(rdma_device_to_ibdev(device));
	bool here = netdev && net_eq(dev_net(netdev), current->nsproxy->net_ns);
	ssize_t len = sysfs_emit(buf, "%s\n", here ? netdev->name : "");

	dev_put(netdev);
	return len;
}
static DEVICE_ATTR_RO(parent);

static struct attribute *weir_ib_attrs[] = {
	&dev_attr_parent.attr,
	NULL
};

const struct attribute_group weir_ib_attr_group = {
	.attrs = weir_ib_attrs,
};

struct net_device *weir_ib_get_netdev(struct ib_device *ibdev, u32 port)
{
	const struct weir_bus_ops *ops = to_weir_dev(ibdev)->bus_ops;
	struct net_device *netdev;

	guard(rcu)();
	netdev = rcu_dereference(ibdev->port_data[port].netdev);
	if (netdev && ops->stand_in)
		netdev = ops->stand_in(netdev);
	dev_hold(netdev);
	return netdev;
}

/* For an interface that does not, ib_core would log each query. */
static bool weir_ib_tells_speed(struct net_device *netdev)
{
	struct ethtool_link_ksettings settings;
	bool tells;

	rtnl_lock();
	tells = netdev->reg_state == NETREG_REGISTERED && netif_device_present(netdev) &&
		!__ethtool_get_link_ksettings(netdev, &settings) &&
		settings.base.speed != (u32)SPEED_UNKNOWN;
	rtnl_unlock();
	return tells;
}

int weir_ib_query_port(struct ib_device *ibdev, u32 port,
		       struct ib_port_attr *attr)
{
	struct weir_ib_dev *dev = to_weir_dev(ibdev);
	struct net_device *netdev = ib_device_get_netdev(ibdev, port);
	struct weir_reply reply;

	/* A device that has failed has a port that is down. */
	if (weir_ib_cmd_number(dev, WEIR_CMD_QUERY_PORT, 0, &reply))
		reply.port = (struct weir_port_attr) {};

	attr->state = reply.port.up ? IB_PORT_ACTIVE : IB_PORT_DOWN;
	if (reply.port.up)
		attr->phys_state = IB_PORT_PHYS_STATE_LINK_UP;
	else if (netdev && netif_running(netdev))
		attr->phys_state = IB_PORT_PHYS_STATE_POLLING;
	else
		attr->phys_state = IB_PORT_PHYS_STATE_DISABLED;

	attr->max_mtu = weir_ib_mtu(WEIR_MAX_LOG_MTU);
	attr->active_mtu = weir_ib_mtu(reply.port.log_mtu);
	attr->gid_tbl_len = le32_to_cpu(dev->attr.nr_gids);
	attr->pkey_tbl_len = 1;
	attr->bad_pkey_cntr = le32_to_cpu(reply.port.bad_pkeys);
	attr->qkey_viol_cntr = le32_to_cpu(reply.port.bad_qkeys);
	attr->ip_gids = true;
	attr->port_cap_flags = IB_PORT_CM_SUP;
	attr->max_msg_sz = le32_to_cpu(dev->attr.max_message);
	attr->max_vl_num = 1;
	attr->active_speed = IB_SPEED_SDR;
	attr->active_width = IB_WIDTH_1X;

	/* The interface goes before the device does, and takes its speed along. */
	if (netdev) {
		attr->phys_mtu = READ_ONCE(netdev->mtu);
		if (weir_ib_tells_speed(netdev))
			ib_get_eth_speed(ibdev, port, &attr->active_speed,
					 &attr->active_width);
		dev_put(netdev);
	}
	return 0;
}

int weir_ib_get_port_immutable(struct ib_device *ibdev, u32 port,
			       struct ib_port_immutable *immutable)
{
	immutable->gid_tbl_len = le32_to_cpu(to_weir_dev(ibdev)->attr.nr_gids);
	immutable->pkey_tbl_len = 1;
	immutable->core_cap_flags = RDMA_CORE_PORT_IBA_ROCE_UDP_ENCAP;
	immutable->max_mad_size = IB_MGMT_MAD_SIZE;
	return 0;
}

enum rdma_link_layer weir_ib_get_link_layer(struct ib_device *ibdev, u32 port)
{
	return IB_LINK_LAYER_ETHERNET;
}

int weir_ib_query_pkey(struct ib_device *ibdev, u32 port, u16 index, u16 *pkey)
{
	if (index)
		return -EINVAL;
	*pkey = IB_DEFAULT_PKEY_FULL;
	return 0;
}

int weir_ib_add_gid(const struct ib_gid_attr *attr, void **context)
{
	struct weir_cmd cmd = { .number = cpu_to_le32(attr->index), .raw = {} };
	struct net_device *netdev = rcu_dereference_protected(attr->ndev, true);
	struct weir_ib_dev *dev = to_weir_dev(attr->device);
	u16 vlan;
	int err;

	err = rdma_read_gid_l2_fields(attr, &vlan, cmd.gid.mac);
	if (err)
		return err;
	memcpy(cmd.gid.gid, attr->gid.raw, sizeof(cmd.gid.gid));
	cmd.gid.vlan = cpu_to_le16(vlan);
	cmd.gid.interface = cpu_to_le64(weir_interface_id(netdev));

	return weir_ib_cmd(dev, WEIR_CMD_SET_GID, &cmd, NULL);
}

int weir_ib_del_gid(const struct ib_gid_attr *attr, void **context)
{
	struct weir_ib_dev *dev = to_weir_dev(attr->device);
	int err = weir_ib_cmd_number(dev, WEIR_CMD_CLEAR_GID, attr->index, NULL);

	ib_ext_retire_gid(attr);
	return err;
}
