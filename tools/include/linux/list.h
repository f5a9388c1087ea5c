/* SPDX-License-Identifier: GPL-2.0 */
/* Circular lists, with a head that is not an entry. */
#ifndef _TOOLS_LINUX_LIST_H
#define _TOOLS_LINUX_LIST_H

#include <linux/kernel.h>

struct list_head {
	struct list_head *next, *prev;
};

static inline void INIT_LIST_HEAD(struct list_head *head)
{
	head->next = head;
	head->prev = head;
}

static inline bool list_empty(const struct list_head *head)
{
	return head->next == head;
}

/* Insert @entry after @pos. */
static inline void list_add(struct list_head *entry, struct list_head *pos)
{
	entry->prev = pos;
	entry->next = pos->next;
	entry->next->prev = entry;
	pos->next = entry;
}

static inline void list_add_tail(struct list_head *entry, struct list_head *head)
{
	list_add(entry, head->prev);
}

static inline void list_del(struct list_head *entry)
{
	entry->prev->next = entry->next;
	entry->next->prev = entry->prev;
	entry->next = NULL;
	entry->prev = NULL;
}

static inline void list_move(struct list_head *entry, struct list_head *pos)
{
	list_del(entry);
	list_add(entry, pos);
}

static inline void list_move_tail(struct list_head *entry, struct list_head *head)
{
	list_del(entry);
	list_add_tail(entry, head);
}

#define list_entry(ptr, type, member) \
	container_of(ptr, type, member)
#define list_first_entry(head, type, member) \
	container_of((head)->next, type, member)

#endif /* _TOOLS_LINUX_LIST_H */
