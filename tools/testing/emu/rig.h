/* SPDX-License-Identifier: GPL-2.0 */
/*
 * All that surrounds a real weir-emu: QEMU, the guest, and the link's other end.
 * It is a world for the model driver, its buffers and its scripted peer.
 * A case has a process and a directory of its own.
 */
#ifndef EMU_RIG_H
#define EMU_RIG_H

#include <linux/pci_regs.h>
#include <linux/vfio.h>
#include <net/ethernet.h>
#include <rdma/weir-pci.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "peer.h"
#include "runner.h"

#define PAGE		WEIR_PAGE_SIZE
#define MIB		0x100000U

/* suite.c */

/* A case begins after boot(""), unless it has this flag. */
#define NO_BOOT		SUITE_FLAG

void note_counter_raised(enum weir_pci_counter id);

/* world.c */

char *read_file(const char *path);
u32 occurrences(const char *text, const char *part);
bool is_zero(const void *buf, size_t len);
int socket_at(const char *path, int type);
bool socket_connect(int fd, const char *path);

/* process.c */

#define USUAL_OPTIONS	"--socket vfio --mac 02:00:00:00:00:01 --link unix:local,peer"
#define EMULATOR_LOG	"emulator.log"
/* Longer than any timer of the emulator's own */
#define IDLE		(1100 * MSEC)

void emulator_exec(const char *command);
void emulator_start(const char *more_options);
int emulator_signal(int number);
void emulator_check(void);
void emulator_stop(void);
pid_t emulator_pid(void);
u64 emulator_stat(const char *name);
u64 emulator_status(const char *field, int base);
u32 emulator_descriptors(void);
u32 emulator_said(const char *text);
void expect_stat(const char *name, u64 value);
void expect_asleep(u64 ns);

static inline void emulator_pause(void)
{
	CHECK(!kill(emulator_pid(), SIGSTOP));
	WAIT_UNTIL(emulator_status("State", 0) == 'T');
}

/* client.c. The numbers are from the specification of vfio-user. */

enum {
	VERSION = 1, DMA_MAP, DMA_UNMAP, GET_INFO, GET_REGION_INFO, GET_IRQ_INFO = 7, SET_IRQS,
	REGION_READ, REGION_WRITE, DEVICE_RESET = 13,
};

enum { HCA = WEIR_PCI_HCA_BAR, ETH = WEIR_PCI_ETH_BAR, CONFIG = VFIO_PCI_CONFIG_REGION_INDEX };

#define NO_REPLY	BIT(4)
#define MOST_FDS	16
#define MOST_DATA	4096
#define READABLE	VFIO_DMA_MAP_FLAG_READ
#define WRITABLE	(VFIO_DMA_MAP_FLAG_READ | VFIO_DMA_MAP_FLAG_WRITE)

struct header {
	u16 id;
	u16 command;
	u32 size;
	u32 flags;
	u32 error;
};

struct region_access {
	u64 offset;
	u32 region;
	u32 count;
	u64 data;
};

#define ACCESS_SIZE	offsetof(struct region_access, data)

struct dma_map {
	u32 argsz;
	u32 flags;
	u64 offset;
	u64 iova;
	u64 size;
};

struct message {
	struct header header;
	union {
		struct region_access access;
		u8 body[ACCESS_SIZE + MOST_DATA];
	};
};

extern int client;
extern struct message reply;

void client_open(void);
void client_greet(void);
void client_close(void);
void client_write(const void *data, u32 len, int fd, u32 copies);
void client_send(u16 command, u32 flags, const void *body, u32 len, int fd, u32 copies);
u32 client_reply(u16 command);
u32 call_with(u16 command, const void *body, u32 len, int fd, u32 copies);
u32 call(u16 command, const void *body, u32 len);
u64 region_read(u32 region, u32 offset, u32 len);
void region_write(u32 region, u32 offset, u32 len, u64 value);
u32 dma_map(int fd, u64 offset, u64 iova, u64 size, u32 flags);
void dma_unmap(u64 iova, u64 size);
void interrupts_assign(void);
u64 interrupts_take(u32 entry);
void function_level_reset(void);
void bus_master(bool on);
u64 pci_counter(enum weir_pci_counter id);
void expect_counter(enum weir_pci_counter id, u64 value);

/* guest.c */

#define RAM_SIZE	(64 * MIB)
/* No case maps anything here. */
#define NOWHERE		0x7000000000ULL

extern int ram;
extern bool page_by_page;
extern struct weir_eth_queues *eth;
extern struct sim_mem *eth_mem;

struct sim_mem *guest_alloc(size_t size);
u64 guest_offset(const struct sim_mem *mem);
void guest_map(const struct sim_mem *mem, u32 flags);
void guest_unmap(const struct sim_mem *mem);
void guest_forget(void);
void guest_check_guards(void);
void eth_start(u64 addr);
void eth_post_with(struct weir_eth_queue *queue, u64 addr, u32 len, u32 flags);
#define eth_post(queue, addr, len)	eth_post_with(queue, addr, len, 0)
u32 eth_finish(struct weir_eth_queue *queue);
void driver_load(void);
void boot(const char *more_options);
void expect_working(void);

/* cable.c */

struct ether {
	u32 len;
	u8 data[2 * WEIR_ETH_MAX_MTU];
};

extern const u8 our_mac[ETH_ALEN];
/* The last that the emulator sent */
extern struct ether heard;

void cable_plug(void);
void cable_unplug(void);
void cable_send(const struct ether *frame);
bool cable_poll(void);
struct ether ether_plain(u32 len);
struct ether ether_wrap(struct sim_packet *pkt);
u16 ones_sum(u32 sum, const u8 *data, u32 len);
void ether_seal(struct ether *frame);
void ether_tag(struct ether *frame, u16 tci);
void eth_transmit(const struct ether *frame);
void expect_heard(const struct ether *frame);
void expect_delivered(const struct ether *frame);

#endif /* EMU_RIG_H */
