/* SPDX-License-Identifier: GPL-2.0 */
/*
 * weir-emu: one Weir PCI function, served over vfio-user by one thread.
 *
 *	vfio.c -> pci.c -> the engine -> roce.c -> link.c
 *	                \-> ether.c -> offload.c -/
 *
 * No part ever blocks. Each does a bounded amount of work when loop.c calls it.
 */
#ifndef EMU_H
#define EMU_H

#include <net/ethernet.h>
#include <poll.h>

#include "engine/engine.h"

#define EMU_SECOND		1000000000ULL
/* A deadline that never comes, and one that has passed */
#define EMU_NEVER		(~0ULL)
#define EMU_NOW			0
#define EMU_MSIX_ENTRIES	64
/* Of --max-memory */
#define EMU_DEFAULT_MIB		512

struct emu_function {
	struct weir_plat plat;
	struct weir_hca *hca;
	u8 mac[ETH_ALEN];
	u32 mtu;		/* 0 while the link is down */
	bool bus_master;
	u64 counters[WEIR_PCI_NR_COUNTERS];
};

extern struct emu_function emu;

static inline void emu_count(enum weir_pci_counter id)
{
	emu.counters[id]++;
}

/* capture.c */
void emu_capture_open(const char *path);
void emu_capture(const struct emu_frame *frame);
void emu_capture_flush(void);

/* ether.c */
void emu_ether_reset(void);
u32 emu_ether_read(u32 reg);
void emu_ether_write(u32 reg, u32 value);
u64 emu_ether_deadline(void);
void emu_ether_transmit(void);
void emu_ether_receive(const struct emu_frame *frame);

/* link.c */
void emu_link_open(char *spec);
void emu_link_watch(struct pollfd *in, struct pollfd *out);
u64 emu_link_deadline(void);
bool emu_link_send(struct emu_frame *frame);
void emu_link_flush(void);
void emu_link_drop(void);
u32 emu_link_receive(struct emu_frame **frames);

/* loop.c */
enum emu_watch {
	EMU_WATCH_SIGNALS,
	EMU_WATCH_LISTENER,
	EMU_WATCH_CLIENT,
	EMU_WATCH_LINK_IN,
	EMU_WATCH_LINK_OUT,
	EMU_NR_WATCHES
};

void emu_wait(struct pollfd *watches);
void emu_catch_up(void);
void emu_turn(const struct pollfd *watches);

/* memory.c */
int emu_memory_map(u64 iova, u64 size, bool writable, int fd, u64 offset);
void emu_memory_unmap(u64 first, u64 last);
u32 emu_memory_mappings(void);
bool emu_memory_copy(void *buf, u64 addr, u32 len, bool write);

/* msix.c */
void emu_msix_assign(u32 entry, int fd);
void emu_msix_raise(u32 entry);
void emu_msix_flush(void);

/* offload.c */
bool emu_offload_send(u8 *data, u32 len, u32 flags);

/* pci.c */
void emu_pci_power_on(void);
void emu_pci_reset(void);
u64 emu_pci_region_size(u32 region);
void emu_pci_read(u32 region, u32 offset, u8 *data, u32 len);
void emu_pci_write(u32 region, u32 offset, const u8 *data, u32 len);

/* platform.c */
void emu_alloc_limit(size_t bytes);
size_t emu_allocated(void);
u64 emu_tasks_deadline(void);
void emu_tasks_run(void);

/* report.c */
struct emu_limit {
	u64 until;
	u32 left;
};

/* For what a guest or a client can cause at will. Each message has its own limit. */
#define emu_complain(...) ({				\
	static struct emu_limit __limit;		\
							\
	emu_complain_limited(&__limit, __VA_ARGS__);	\
})

__printf(2, 3) void emu_complain_limited(struct emu_limit *limit, const char *fmt, ...);
void emu_print_counters(void);

/* roce.c */
void emu_roce_input(struct emu_frame **frames, u32 count);
u64 emu_roce_deadline(void);
void emu_roce_run_loop(void);
void emu_roce_check_queues(void);

/* socket.c */
struct sockaddr_un;
void emu_socket_address(struct sockaddr_un *addr, const char *path);
int emu_socket_bind(const char *path, int type);

/* tap.c. These two are as sendmmsg() and recvmmsg(), for messages in one piece. */
struct mmsghdr;
int emu_tap_send(int fd, struct mmsghdr *msgs, u32 count);
int emu_tap_receive(int fd, struct mmsghdr *msgs, u32 count);
int emu_tap_open(const char *name);

/* The msg_len of a message that did not move, though a later one did */
#define EMU_NO_FRAME		(~0U)

/* vfio.c, which moves messages, and request.c, which answers them */
#define EMU_MAX_FDS		16
#define EMU_MAX_DATA		4096

/* A message without its header. Its answer takes the place of @body. */
struct emu_request {
	u16 command;
	u32 len;
	u32 nr_fds;
	int fds[EMU_MAX_FDS];	/* closed afterwards */
	u64 body[EMU_MAX_DATA / sizeof(u64) + 2];
};

void emu_vfio_listen(const char *path);
void emu_vfio_watch(struct pollfd *listener, struct pollfd *client);
void emu_vfio_accept(void);
bool emu_vfio_serve(void);
void emu_vfio_disconnect(void);
void emu_vfio_stop(void);
int emu_request_answer(struct emu_request *req);
void emu_request_forget_client(void);

#endif /* EMU_H */
