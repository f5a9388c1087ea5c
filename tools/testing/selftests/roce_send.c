// SPDX-License-Identifier: GPL-2.0
/*
 * Send a RoCEv2 datagram, well formed or spoilt in one chosen way, as a raw
 * Ethernet frame. It shares no code with the engine and takes its CRC from zlib,
 * so the two check each other's reading of the specification.
 */
#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <linux/kernel.h>
#include <net/ethernet.h>
#include <net/if.h>
#include <netinet/ether.h>
#include <netpacket/packet.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <zlib.h>

enum {
	IPV4_LEN = 20,
	IPV6_LEN = 40,
	UDP_LEN = 8,
	BTH_LEN = 12,
	DETH_LEN = 8,
	MAD_LEN = 256,
	ICRC_LEN = 4,
	ROCE_LEN = BTH_LEN + DETH_LEN + MAD_LEN + ICRC_LEN,
	MAD_HEADER_LEN = 24,
	ROCE_PORT = 4791,
	UD_SEND_ONLY = 0x64,
};

struct request {
	unsigned long opcode, version, migreq, pkey, qpn, qkey;
	unsigned long length;	/* of what follows the UDP header */
	unsigned long count;
	unsigned long connect;	/* the port to ask rdma_cm for, or 0 */
	bool answer;
	const char *alter;	/* what to change after the ICRC is computed */
};

struct packet {
	bool ipv6;
	size_t ip_len;
	unsigned char bytes[IPV6_LEN + UDP_LEN + ROCE_LEN];
};

static const char usage[] =
	"usage: roce_send [OPTION...] INTERFACE MAC SOURCE-IP DESTINATION-IP\n"
	"  --opcode N, --version N, --migreq N, --pkey N, --qpn N, --qkey N\n"
	"                a header field, in place of what QP1 expects\n"
	"  --cut N       end the UDP payload after N bytes\n"
	"  --alter WHAT  change icrc, payload, id, ttl or ecn in transit\n"
	"  --connect N   make it a request to connect to port N, each time a new one\n"
	"  --answer      wait for a MAD in return, and check its ICRC\n"
	"  --count N     send N of them";

static void put_be(unsigned char *to, size_t bytes, unsigned long value)
{
	while (bytes--) {
		to[bytes] = value;
		value >>= 8;
	}
}

static void put_ip_header(struct packet *p, const char *source,
			  const char *destination, size_t udp_len)
{
	unsigned char *ip = p->bytes;
	int family;

	p->ipv6 = strchr(source, ':');
	if (p->ipv6) {
		family = AF_INET6;
		p->ip_len = IPV6_LEN;
		ip[0] = 0x60;
		put_be(ip + 4, 2, udp_len);
		ip[6] = IPPROTO_UDP;
		ip[7] = 64;
	} else {
		family = AF_INET;
		p->ip_len = IPV4_LEN;
		ip[0] = 0x45;
		put_be(ip + 2, 2, IPV4_LEN + udp_len);
		put_be(ip + 4, 2, 0x1234);	/* ID */
		ip[6] = 0x40;			/* don't fragment */
		ip[8] = 64;
		ip[9] = IPPROTO_UDP;
	}
	if (inet_pton(family, source, ip + (p->ipv6 ? 8 : 12)) != 1 ||
	    inet_pton(family, destination, ip + (p->ipv6 ? 24 : 16)) != 1)
		errx(2, "%s and %s are not IP addresses of one family", source, destination);
}

/* The UDP checksum stays zero, on IPv6 too, as RoCE adapters leave it. */
static void put_transport(struct packet *p, const struct request *r)
{
	unsigned char *udp = p->bytes + p->ip_len;
	unsigned char *bth = udp + UDP_LEN;
	unsigned char *deth = bth + BTH_LEN;

	put_be(udp, 2, 0xc001);
	put_be(udp + 2, 2, ROCE_PORT);
	put_be(udp + 4, 2, UDP_LEN + r->length);
	bth[0] = r->opcode;
	bth[1] = r->migreq << 6 | r->version;
	put_be(bth + 2, 2, r->pkey);
	put_be(bth + 5, 3, r->qpn);
	put_be(deth, 4, r->qkey);
	put_be(deth + 5, 3, 1);

	/* A MAD response of a class that no agent serves, so nothing answers. */
	deth[DETH_LEN] = 1;
	deth[DETH_LEN + 1] = 0x09;
	deth[DETH_LEN + 2] = 1;
	deth[DETH_LEN + 3] = 0x81;
}

static void put_gid(unsigned char *gid, const struct packet *p, bool source)
{
	if (p->ipv6) {
		memcpy(gid, p->bytes + (source ? 8 : 24), 16);
	} else {
		put_be(gid + 10, 2, 0xffff);
		memcpy(gid + 12, p->bytes + (source ? 12 : 16), 4);
	}
}

/* A REQ of the connection manager for RC, with the private data of rdma_cm. */
static void put_connect_request(struct packet *p, unsigned long port, unsigned long serial)
{
	unsigned char *mad = p->bytes + p->ip_len + UDP_LEN + BTH_LEN + DETH_LEN;
	unsigned char *req = mad + MAD_HEADER_LEN, *private = req + 140;

	put_be(mad, 4, 0x01070203);		/* version, class, its version, Send */
	put_be(mad + 8, 8, serial);		/* transaction */
	put_be(mad + 16, 2, 0x0010);		/* REQ */

	put_be(req, 4, serial);			/* communication ID */
	put_be(req + 8, 8, 0x01060000 + port);	/* service ID, in TCP's port space */
	put_be(req + 16, 8, 0x77);		/* GUID */
	put_be(req + 32, 3, 1 + serial);	/* QP */
	put_be(req + 48, 2, 0xffff);		/* P_Key */
	req[50] = 1 << 4;			/* path MTU 256 */
	put_be(req + 52, 4, 0xffffffff);	/* no LIDs */
	put_gid(req + 56, p, true);
	put_gid(req + 72, p, false);
	req[93] = 64;				/* hop limit */

	private[1] = (p->ipv6 ? 6 : 4) << 4;
	put_be(private + 2, 2, 0xc001);
	put_gid(private + 4, p, true);
	put_gid(private + 20, p, false);
	if (!p->ipv6) {
		put_be(private + 14, 2, 0);	/* here they are padded with zeros */
		put_be(private + 30, 2, 0);
	}
}

/* The ICRC covers eight bytes of ones, then the packet with its variant fields set. */
static void put_icrc(struct packet *p)
{
	size_t covered = p->ip_len + UDP_LEN + ROCE_LEN - ICRC_LEN;
	unsigned char masked[8 + sizeof(p->bytes)];
	unsigned char *ip = masked + 8;
	unsigned char *udp = ip + p->ip_len;
	unsigned long crc;

	memset(masked, 0xff, 8);
	memcpy(ip, p->bytes, covered);
	if (p->ipv6) {
		ip[0] |= 0x0f;			/* traffic class and flow label */
		memset(ip + 1, 0xff, 3);
		ip[7] = 0xff;			/* hop limit */
	} else {
		ip[1] = 0xff;			/* type of service */
		ip[8] = 0xff;			/* time to live */
		memset(ip + 10, 0xff, 2);	/* checksum */
	}
	memset(udp + 6, 0xff, 2);		/* checksum */
	udp[UDP_LEN + 4] = 0xff;		/* FECN, BECN and reserved */

	crc = crc32(0, masked, 8 + covered);
	for (int i = 0; i < ICRC_LEN; i++)
		p->bytes[covered + i] = crc >> (8 * i);
}

static void spoil(struct packet *p, const char *what)
{
	unsigned char *icrc = p->bytes + p->ip_len + UDP_LEN + ROCE_LEN - ICRC_LEN;

	if (!strcmp(what, "icrc"))
		icrc[0] ^= 1;
	else if (!strcmp(what, "payload"))
		icrc[-1] ^= 1;
	else if (!strcmp(what, "id") && !p->ipv6)
		p->bytes[5] ^= 1;
	else if (!strcmp(what, "ttl"))
		p->bytes[p->ipv6 ? 7 : 8]--;
	else if (!strcmp(what, "ecn"))
		p->bytes[1] |= p->ipv6 ? 0x30 : 0x03;
	else
		errx(2, "--alter: this packet has no '%s'", what);
}

static void put_ipv4_checksum(unsigned char *ip)
{
	unsigned long sum = 0;

	for (int i = 0; i < IPV4_LEN; i += 2)
		sum += ip[i] << 8 | ip[i + 1];
	while (sum >> 16)
		sum = (sum & 0xffff) + (sum >> 16);
	put_be(ip + 10, 2, ~sum);
}

static void build(struct packet *p, const struct request *r, char **addresses,
		  unsigned long serial)
{
	memset(p, 0, sizeof(*p));
	put_ip_header(p, addresses[0], addresses[1], UDP_LEN + r->length);
	put_transport(p, r);
	if (r->connect)
		put_connect_request(p, r->connect, serial);
	put_icrc(p);
	if (r->alter)
		spoil(p, r->alter);
	if (!p->ipv6)
		put_ipv4_checksum(p->bytes);
}

/* @p is what was sent, and has the same shape. */
static void check_answer(int fd, struct packet *p)
{
	const struct timeval patience = { .tv_sec = 60 };
	ssize_t size = p->ip_len + UDP_LEN + ROCE_LEN, got;
	unsigned char *udp = p->bytes + p->ip_len;
	struct packet received;

	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	do {
		got = recv(fd, p->bytes, sizeof(p->bytes), MSG_TRUNC);
		if (got < 0)
			err(1, "no answer");
	} while (got != size || (udp[2] << 8 | udp[3]) != ROCE_PORT);

	received = *p;
	put_icrc(p);
	if (memcmp(p->bytes, received.bytes, size))
		errx(1, "the answer has a wrong ICRC");
}

static void transmit(const struct request *r, const char *interface, const char *mac,
		     char **addresses)
{
	const struct ether_addr *address = ether_aton(mac);
	struct sockaddr_ll to = {
		.sll_family = AF_PACKET,
		.sll_ifindex = if_nametoindex(interface),
		.sll_halen = ETH_ALEN,
	};
	struct packet p;
	int fd;

	if (!to.sll_ifindex)
		err(2, "%s", interface);
	if (!address)
		errx(2, "'%s' is not a MAC address", mac);
	build(&p, r, addresses, 1);
	to.sll_protocol = htons(p.ipv6 ? ETHERTYPE_IPV6 : ETHERTYPE_IP);
	memcpy(to.sll_addr, address, ETH_ALEN);

	fd = socket(AF_PACKET, SOCK_DGRAM, 0);
	if (fd < 0 || (r->answer && bind(fd, (struct sockaddr *)&to, sizeof(to))))
		err(1, "packet socket");
	for (unsigned long sent = 0; sent < r->count;) {
		if (r->connect)
			build(&p, r, addresses, sent + 1);
		if (sendto(fd, p.bytes, p.ip_len + UDP_LEN + r->length, 0,
			   (struct sockaddr *)&to, sizeof(to)) >= 0)
			sent++;
		else if (errno != ENOBUFS)
			err(1, "sending on %s", interface);
	}
	if (r->answer)
		check_answer(fd, &p);
}

static unsigned long parse_value(const char *option, unsigned long max)
{
	unsigned long value;
	char *end;

	errno = 0;
	value = strtoul(optarg, &end, 0);
	if (errno || end == optarg || *end || value > max)
		errx(2, "--%s takes a number up to %lu, not '%s'", option, max, optarg);
	return value;
}

static void parse_options(struct request *r, int argc, char **argv)
{
	const struct {
		const char *name;
		unsigned long *value, max;
	} numbers[] = {
		{ "opcode", &r->opcode, 0xff },
		{ "version", &r->version, 0xf },
		{ "migreq", &r->migreq, 1 },
		{ "connect", &r->connect, 0xffff },
		{ "pkey", &r->pkey, 0xffff },
		{ "qpn", &r->qpn, 0xffffff },
		{ "qkey", &r->qkey, 0xffffffff },
		{ "cut", &r->length, ROCE_LEN },
		{ "count", &r->count, 0xffffffff },
	};
	/* These two, the numbers with their indices, and the end */
	struct option options[2 + ARRAY_SIZE(numbers) + 1] = {
		{ "answer", no_argument, NULL, 'w' },
		{ "alter", required_argument, NULL, 'a' },
	};
	int i;

	for (i = 0; i < (int)ARRAY_SIZE(numbers); i++)
		options[2 + i] = (struct option) { numbers[i].name, required_argument, NULL, i };

	while ((i = getopt_long(argc, argv, "", options, NULL)) != -1) {
		if (i == 'w')
			r->answer = true;
		else if (i == 'a')
			r->alter = optarg;
		else if (i == '?')
			errx(2, "%s", usage);
		else
			*numbers[i].value = parse_value(numbers[i].name, numbers[i].max);
	}
	if (argc - optind != 4)
		errx(2, "%s", usage);
}

int main(int argc, char **argv)
{
	struct request r = {
		.opcode = UD_SEND_ONLY,
		.pkey = 0xffff,
		.qpn = 1,
		.qkey = 0x80010000,
		.length = ROCE_LEN,
		.count = 1,
	};

	parse_options(&r, argc, argv);
	argv += optind;
	transmit(&r, argv[0], argv[1], argv + 2);
	return 0;
}
