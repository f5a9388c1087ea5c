// SPDX-License-Identifier: GPL-2.0
/*
 * Multicast. The device knows which QPs are in a group. The port's interface
 * joins the IP group, which opens its filter and tells the switches.
 */
#include <linux/igmp.h>
#include <linux/inetdevice.h>
#include <net/addrconf.h>

#include "weir_ib.h"

/* ip_mc_inc_group() does not say when it has had no memory. */
static int weir_ib_ipv4_join(struct in_device *in_dev, __be32 group)
{
	struct ip_mc_list *member;

	ip_mc_inc_group(in_dev, group);
	for (member = rtnl_dereference(in_dev->mc_list); member;
	     member = rtnl_dereference(member->next_rcu))
		if (member->multiaddr == group)
			return 0;
	return -ENOMEM;
}

static int weir_ib_ip_group(struct ib_device *ibdev, const union ib_gid *gid, bool join)
{
	struct net_device *netdev = weir_ib_own_netdev(ibdev);
	const struct in6_addr *group = (const void *)gid;
	struct in_device *in_dev;
	int err = 0;

	if (!netdev)
		return -ENODEV;

	rtnl_lock();
	in_dev = __in_dev_get_rtnl(netdev);
	if (!ipv6_addr_v4mapped(group) && IS_ENABLED(CONFIG_IPV6))
		err = join ? ipv6_dev_mc_inc(netdev, group) : ipv6_dev_mc_dec(netdev, group);
	else if (!ipv6_addr_v4mapped(group) || !in_dev)
		err = -EAFNOSUPPORT;
	else if (join)
		err = weir_ib_ipv4_join(in_dev, group->s6_addr32[3]);
	else
		ip_mc_dec_group(in_dev, group->s6_addr32[3]);
	rtnl_unlock();

	dev_put(netdev);
	return err;
}

static int weir_ib_group_cmd(struct ib_qp *ibqp, enum weir_cmd_opcode opcode,
			     const union ib_gid *gid)
{
	struct weir_cmd cmd = { .number = cpu_to_le32(ibqp->qp_num), .raw = {} };

	memcpy(cmd.group, gid->raw, sizeof(cmd.group));
	return weir_ib_cmd(to_weir_dev(ibqp->device), opcode, &cmd, NULL);
}

static int weir_ib_group_join(struct ib_qp *ibqp, const union ib_gid *gid)
{
	int err = weir_ib_group_cmd(ibqp, WEIR_CMD_ATTACH_GROUP, gid);

	if (err)
		return err;
	err = weir_ib_ip_group(ibqp->device, gid, true);
	if (err)
		weir_ib_group_cmd(ibqp, WEIR_CMD_DETACH_GROUP, gid);
	return err;
}

/* uverbs detaches a QP from every group before it destroys it. The kernel need not. */
int weir_ib_attach_mcast(struct ib_qp *ibqp, union ib_gid *gid, u16 lid)
{
	bool user = weir_ib_qp_is_user(to_weir_qp(ibqp));
	int err;

	err = user ? weir_ib_quota_take(ibqp->device, WEIR_IB_ATTACHMENTS, true) : 0;
	if (err)
		return err;
	err = weir_ib_group_join(ibqp, gid);
	if (!err)
		return 0;

	if (user)
		weir_ib_quota_put(ibqp->device, WEIR_IB_ATTACHMENTS);
	return weir_ib_refuse_as(user, ibqp->device, err, "QP %u cannot join %pI6c: %pe",
				 ibqp->qp_num, gid, ERR_PTR(err));
}

int weir_ib_detach_mcast(struct ib_qp *ibqp, union ib_gid *gid, u16 lid)
{
	bool user = weir_ib_qp_is_user(to_weir_qp(ibqp));

	/* A device that has stopped, or an interface that has gone, is in no group. */
	if (weir_ib_group_cmd(ibqp, WEIR_CMD_DETACH_GROUP, gid) == -EINVAL)
		return weir_ib_refuse_as(user, ibqp->device, -EINVAL, "QP %u is not in %pI6c",
					 ibqp->qp_num, gid);
	weir_ib_ip_group(ibqp->device, gid, false);
	if (user)
		weir_ib_quota_put(ibqp->device, WEIR_IB_ATTACHMENTS);
	return 0;
}
