// SPDX-License-Identifier: GPL-2.0
/*
 * The link that a suite runs on. Built-in suites run before there is a user space,
 * so this sends the netlink requests that ip(8) and rdma(8) would.
 */
#include <kunit/test-bug.h>
#include <linux/rtnetlink.h>
#include <linux/veth.h>
#include <net/addrconf.h>
#include <net/netlink.h>
#include <rdma/rdma_netlink.h>

#include "consumer.h"

#define WT_LINK		"weirkunit"
#define WT_NEW		(NLM_F_CREATE | NLM_F_EXCL)

static const struct in_addr wt_ipv4 = { WT_IPV4 };
static const struct in6_addr wt_ipv6 = { .s6_addr = { 0xfd, 0x77, [15] = 1 } };

/* Returns the error of the acknowledgment. */
static int wt_exchange(int protocol, struct nlmsghdr *request)
{
	struct sockaddr_nl kernel = { .nl_family = AF_NETLINK };
	struct msghdr out = { .msg_name = &kernel, .msg_namelen = sizeof(kernel) };
	struct kvec vec = { request, request->nlmsg_len };
	struct msghdr in = {};
	struct socket *sock;
	struct {
		struct nlmsghdr header;
		int error;
	} ack;
	int ret;

	ret = sock_create_kern(&init_net, AF_NETLINK, SOCK_RAW, protocol, &sock);
	if (ret)
		return ret;

	/* The request has been handled by the time that this returns. */
	ret = kernel_sendmsg(sock, &out, &vec, 1, vec.iov_len);
	if (ret >= 0) {
		vec = (struct kvec) { &ack, sizeof(ack) };
		ret = kernel_recvmsg(sock, &in, &vec, 1, sizeof(ack), MSG_DONTWAIT);
	}
	sock_release(sock);
	return ret < 0 ? ret : ack.error;
}

/* Send the request whose payload @fill makes from @name. */
static int wt_request(int protocol, int type, int flags,
		      int (*fill)(struct sk_buff *skb, const char *name), const char *name)
{
	struct sk_buff *skb = nlmsg_new(NLMSG_DEFAULT_SIZE, GFP_KERNEL);
	struct nlmsghdr *request;
	int err;

	if (!skb)
		return -ENOMEM;

	request = nlmsg_put(skb, 0, 0, type, 0, NLM_F_REQUEST | NLM_F_ACK | flags);
	err = request ? fill(skb, name) : -EMSGSIZE;
	if (!err) {
		nlmsg_end(skb, request);
		err = wt_exchange(protocol, request);
	}
	nlmsg_free(skb);
	if (err)
		pr_err("%ps() for %s: %pe\n", fill, name, ERR_PTR(err));
	return err;
}

static int wt_put_interface(struct sk_buff *skb, const char *name, unsigned int flags)
{
	const struct ifinfomsg info = { .ifi_flags = flags, .ifi_change = flags };

	skb_put_data(skb, &info, sizeof(info));
	return nla_put_string(skb, IFLA_IFNAME, name);
}

static int wt_fill_name(struct sk_buff *skb, const char *name)
{
	return wt_put_interface(skb, name, 0);
}

static int wt_fill_up(struct sk_buff *skb, const char *name)
{
	return wt_put_interface(skb, name, IFF_UP);
}

static int wt_fill_veth(struct sk_buff *skb, const char *name)
{
	struct nlattr *info, *data, *peer;

	if (wt_fill_name(skb, name))
		return -EMSGSIZE;
	info = nla_nest_start(skb, IFLA_LINKINFO);
	if (!info || nla_put_string(skb, IFLA_INFO_KIND, "veth"))
		return -EMSGSIZE;
	data = nla_nest_start(skb, IFLA_INFO_DATA);
	peer = nla_nest_start_noflag(skb, VETH_INFO_PEER);
	if (!data || !peer || wt_fill_name(skb, WT_PEER_NETDEV))
		return -EMSGSIZE;

	nla_nest_end(skb, peer);
	nla_nest_end(skb, data);
	nla_nest_end(skb, info);
	return 0;
}

static int wt_put_address(struct sk_buff *skb, const char *name, struct ifaddrmsg info,
			  const void *address, int size)
{
	struct net_device *netdev = dev_get_by_name(&init_net, name);

	if (!netdev)
		return -ENODEV;
	info.ifa_index = netdev->ifindex;
	dev_put(netdev);

	skb_put_data(skb, &info, sizeof(info));
	return nla_put(skb, IFA_LOCAL, size, address);
}

static int wt_fill_ipv4(struct sk_buff *skb, const char *name)
{
	const struct ifaddrmsg info = { .ifa_family = AF_INET, .ifa_prefixlen = 24 };

	return wt_put_address(skb, name, info, &wt_ipv4, sizeof(wt_ipv4));
}

static int wt_fill_ipv6(struct sk_buff *skb, const char *name)
{
	const struct ifaddrmsg info = {
		.ifa_family = AF_INET6,
		.ifa_prefixlen = 64,
		.ifa_flags = IFA_F_NODAD,
	};

	return wt_put_address(skb, name, info, &wt_ipv6, sizeof(wt_ipv6));
}

static int wt_fill_link(struct sk_buff *skb, const char *type)
{
	return nla_put_string(skb, RDMA_NLDEV_ATTR_DEV_NAME, WT_LINK) ?:
	       nla_put_string(skb, RDMA_NLDEV_ATTR_LINK_TYPE, type) ?:
	       nla_put_string(skb, RDMA_NLDEV_ATTR_NDEV_NAME, WT_NETDEV);
}

/* Even with no duplicate detection, a work item makes the address usable. */
static int wt_await_ipv6(void)
{
	if (!wt_eventually(ipv6_chk_addr(&init_net, &wt_ipv6, NULL, 0)))
		return -ETIMEDOUT;
	/* It holds RTNL until it has added the route too. */
	rtnl_lock();
	rtnl_unlock();
	return 0;
}

/* @type is as rdma(8) takes it. This leaves the loopback interface up for good. */
int wt_link_add_type(const char *type)
{
	int err;

	err = wt_request(NETLINK_ROUTE, RTM_NEWLINK, WT_NEW, wt_fill_veth, WT_NETDEV);
	if (err)
		return err;

	err = wt_request(NETLINK_ROUTE, RTM_SETLINK, 0, wt_fill_up, "lo") ?:
	      wt_request(NETLINK_ROUTE, RTM_SETLINK, 0, wt_fill_up, WT_PEER_NETDEV) ?:
	      wt_request(NETLINK_ROUTE, RTM_SETLINK, 0, wt_fill_up, WT_NETDEV) ?:
	      wt_request(NETLINK_ROUTE, RTM_NEWADDR, WT_NEW, wt_fill_ipv4, WT_NETDEV) ?:
	      wt_request(NETLINK_ROUTE, RTM_NEWADDR, WT_NEW, wt_fill_ipv6, WT_NETDEV) ?:
	      wt_await_ipv6() ?:
	      wt_request(NETLINK_RDMA, RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_NEWLINK),
			 0, wt_fill_link, type);
	if (err)
		wt_link_del(NULL);
	return err;
}
EXPORT_SYMBOL_GPL(wt_link_add_type);

/* For a suite's suite_init. */
int wt_link_add(struct kunit_suite *suite)
{
	return wt_link_add_type("weir");
}
EXPORT_SYMBOL_GPL(wt_link_add);

/* The link's device, for ib_device_put(), or NULL. */
struct ib_device *wt_link_get(void)
{
	struct net_device *netdev = dev_get_by_name(&init_net, WT_NETDEV);
	struct ib_device *dev;

	dev = netdev ? ib_device_get_by_netdev(netdev, RDMA_DRIVER_UNKNOWN) : NULL;
	dev_put(netdev);
	return dev;
}
EXPORT_SYMBOL_GPL(wt_link_get);

/* For its suite_exit. The link would follow its interface, but only later. */
void wt_link_del(struct kunit_suite *suite)
{
	struct ib_device *dev = wt_link_get();

	if (dev)
		ib_unregister_device_and_put(dev);
	wt_request(NETLINK_ROUTE, RTM_DELLINK, 0, wt_fill_name, WT_NETDEV);
}
EXPORT_SYMBOL_GPL(wt_link_del);

KUNIT_DEFINE_ACTION_WRAPPER(wt_put_device, ib_device_put, struct ib_device *);
KUNIT_DEFINE_ACTION_WRAPPER(wt_put_netdev, dev_put, struct net_device *);

struct ib_device *wt_device(struct kunit *test)
{
	struct ib_device *dev = wt_link_get();

	KUNIT_ASSERT_NOT_NULL_MSG(test, dev, "no link; see WT_LINK_SUITE()");
	return wt_defer(test, wt_put_device, dev);
}
EXPORT_SYMBOL_GPL(wt_device);

static struct net_device *wt_netdev(struct kunit *test, const char *name)
{
	return wt_defer(test, wt_put_netdev, dev_get_by_name(&init_net, name));
}

static void wt_reopen(void *netdev)
{
	rtnl_lock();
	if (dev_open(netdev, NULL))
		kunit_fail_current_test("%s stays down", netdev_name(netdev));
	rtnl_unlock();
}

/* Until wt_netdev_up(), or the end of the test. */
void wt_netdev_down(struct kunit *test, const char *name)
{
	struct net_device *netdev = wt_defer(test, wt_reopen, wt_netdev(test, name));

	rtnl_lock();
	dev_close(netdev);
	rtnl_unlock();
}
EXPORT_SYMBOL_GPL(wt_netdev_down);

void wt_netdev_up(struct kunit *test, const char *name)
{
	kunit_release_action(test, wt_reopen, wt_netdev(test, name));
}
EXPORT_SYMBOL_GPL(wt_netdev_up);
