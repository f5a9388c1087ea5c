/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _TOOLS_LINUX_UNALIGNED_H
#define _TOOLS_LINUX_UNALIGNED_H

#include <asm/byteorder.h>
#include <string.h>

/* clang takes the type of what memcpy() is given for a promise of alignment. */
#define __get_unaligned(type, ptr) ({		\
	const void *__src = (ptr);		\
	type __value;				\
						\
	memcpy(&__value, __src, sizeof(__value)); \
	__value;				\
})

#define __put_unaligned(value, ptr) ({		\
	typeof(value) __value = (value);	\
						\
	memcpy(ptr, &__value, sizeof(__value));	\
})

#define get_unaligned(ptr) ({					\
	typeof(ptr) __from = (ptr);				\
								\
	__get_unaligned(typeof((typeof(*__from))0), __from);	\
})

#define get_unaligned_be16(p)		be16_to_cpu(__get_unaligned(u16, p))
#define get_unaligned_be32(p)		be32_to_cpu(__get_unaligned(u32, p))
#define get_unaligned_be64(p)		be64_to_cpu(__get_unaligned(u64, p))
#define get_unaligned_le32(p)		le32_to_cpu(__get_unaligned(u32, p))
#define get_unaligned_le64(p)		le64_to_cpu(__get_unaligned(u64, p))

#define put_unaligned_be16(v, p)	__put_unaligned(cpu_to_be16(v), p)
#define put_unaligned_be32(v, p)	__put_unaligned(cpu_to_be32(v), p)
#define put_unaligned_be64(v, p)	__put_unaligned(cpu_to_be64(v), p)
#define put_unaligned_le32(v, p)	__put_unaligned(cpu_to_le32(v), p)
#define put_unaligned_le64(v, p)	__put_unaligned(cpu_to_le64(v), p)

#endif /* _TOOLS_LINUX_UNALIGNED_H */
