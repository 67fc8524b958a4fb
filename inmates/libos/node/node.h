/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * All that the library OS asks of the core kernel.
 *
 * One kernel thread of the node, the runner, runs the program's threads and their system calls.
 * Nothing interrupts it inside the library OS: an event only sets `node_attention`, and the way
 * back to the program looks at that.
 */
#ifndef LIBOS_NODE_H
#define LIBOS_NODE_H

#include <cloister/core/environment.h>

#include "memory/frames.h"

#define NEVER		  CORE_FOREVER
#define STATUS_CANNOT_RUN 126 /* as a shell has it */

struct bytes {
	const uint8_t *start; /* NULL if there are none */
	uint64_t size;
};

/* What the cell was given. */

uint32_t node_number(void);
const char *node_image_name(void);
const char *node_arguments(void);
/* The file that `image` names, unless it is in the initrd. */
struct bytes node_image(void);
/* The image libos-nic, if the cell has a nic. */
struct bytes node_nic_driver(void);
const void *node_config(void);
/* What root has gathered, and then the initrd. The time is in seconds since 1970. */
void node_for_each_file(void (*visit)(const char *name, uint32_t mode, struct bytes data,
				      uint32_t modified));

void node_print(const char *text, size_t size);
_Noreturn void node_exit(int status);

/* Nanoseconds since the cell started, and from 1970 until then. */
uint64_t node_time(void);
uint64_t node_epoch(void);
uint32_t node_tsc_khz(void);

/* Memory. */

#define MAX_SPACES 128

/* Hands nearly all of the node's memory, or the pool, to frames_init(). Other nodes wait for that.
 */
void node_take_memory(void);
/* The runner goes on with the page tables of that address space. */
void node_enter_tables(unsigned int space);
/* The top one of those that are entered. */
gpa_t node_page_table(void);
/*
 * Maps into those tables, or from SPACE_END up into all of this node's. `protection` is PROT_*, and
 * not both writable and executable.
 */
bool node_map(uintptr_t address, gpa_t physical, uint64_t size, int protection, bool device);
/* On every node, under GUARD_MEMORY. It also unmaps the rest of any large page that it touches. */
void node_unmap(unsigned int space, uintptr_t start, uintptr_t end);

/* The other nodes. */

/* How many have their memory and their SHARED variables in common: 1 if this one is on its own. */
unsigned int node_peer_count(void);
/* Makes an event there. */
void node_ring(unsigned int node);
/* Does what another node's node_unmap() waits for. A doorbell does that too, if it gets through. */
void node_serve_unmapping(void);

/* Running the program. */

#define VECTOR_IN_CALL                                                            \
	0x200 /* in registers that a call has saved; the error code is its number \
	       */

/* Where the running thread's registers are kept while it is in the library OS, atop its stack. */
extern struct core_registers *node_registers;
extern volatile bool node_attention;

/* From now on faults and events are served. */
void node_start_supervisor(void);
/* Loads `node_registers`, after thread_attend() if there is a call for it. */
_Noreturn void node_resume_program(void);
void node_switch_stacks(void **save, void *load);

/* Events. */

struct node_interrupt;

/* Calls `handle`, from node_serve_events(), after each interrupt. NULL if there are too many. */
struct node_interrupt *node_interrupt_create(void (*handle)(void *context), void *context);
bool node_bind_msix(struct node_interrupt *interrupt, unsigned int slot, unsigned int bar,
		    uint64_t entry_offset);
bool node_bind_uart(struct node_interrupt *interrupt);
/* Returns whether there was an interrupt or an alarm. */
bool node_serve_events(void);
/* Asks for an event at the deadline or before. */
void node_set_alarm(uint64_t deadline);
/* Sleeps until an event or the deadline. */
void node_idle(uint64_t deadline);

/* Devices. */

/* NULL for an empty slot. */
const struct core_function *node_function(unsigned int slot);
uint32_t node_config_read(unsigned int slot, unsigned int offset, unsigned int size);
void node_config_write(unsigned int slot, unsigned int offset, unsigned int size, uint32_t value);
/* Lets all functions use a large page, until it has been closed as often as opened. */
bool node_open_dma(gpa_t address);
void node_close_dma(gpa_t address);
/* Where root's grants for devices lie. */
struct span node_grants(void);
uint8_t node_port_read(uint16_t port);
void node_port_write(uint16_t port, uint8_t value);

#endif
