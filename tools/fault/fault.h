/* SPDX-License-Identifier: GPL-2.0 */
/* weir-fault: between its files. A function that meets an error says so, and exits. */
#ifndef WEIR_FAULT_H
#define WEIR_FAULT_H

#include <err.h>
#include <rdma/weir-abi.h>
#include <rdma/weir-hw.h>

#define EXIT_USAGE	2

/* find.c */
char *find_device_file(const char *name);

/* link.c */
int link_open(const char *name);
int link_call(int fd, enum weir_ib_fault_methods method, struct weir_ib_fault *faults);

/* words.c */
void fault_parse(struct weir_ib_fault *fault, char **words);
void fault_print(const struct weir_ib_fault *fault);
void print_choices(void);

#endif /* WEIR_FAULT_H */
