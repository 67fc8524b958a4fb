/* SPDX-License-Identifier: BSD-2-Clause */
/* What directory.c needs from the inmate library, the core kernel or the library OS. */
#pragma once

#include "platform.h"

/* Where CLOISTER_LINKS_START is mapped, or NULL if the program may not use links. */
uint8_t *link_host_window(void);
void link_host_ring(uint32_t bell);
/* The pin that wakes the caller, or 0 if all were taken. */
uint32_t link_host_pin(void);
/* A count of that pin's interrupts, and a sleep that ends when it has moved. */
uint32_t link_host_interrupts(void);
void link_host_sleep(uint32_t seen, uint64_t timeout);

/* One that no other part of the cell has, or 0. */
uint32_t link_claim_pin(void);
/* A bell is armed from link_arm() until it rings. */
bool link_is_armed(const struct link_end *end);
void link_disarm(struct link_end *end);
/* False if the entry is free. */
bool link_describe(unsigned int entry, struct cloister_link *about);
