/* SPDX-License-Identifier: BSD-2-Clause */
/* The compiler and C library, as lwIP asks to have them described. */
#ifndef NET_ARCH_CC_H
#define NET_ARCH_CC_H

#include <endian.h>
#include <stdint.h>

#define LWIP_DONT_PROVIDE_BYTEORDER_FUNCTIONS
#define lwip_htons(value) __builtin_bswap16(value)
#define lwip_htonl(value) __builtin_bswap32(value)

#define LWIP_RAND() stack_random()
uint32_t stack_random(void);

#endif
