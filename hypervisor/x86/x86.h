/* SPDX-License-Identifier: GPL-2.0-only */
/* What the files of this folder offer each other, and the back ends. */
#pragma once

#include "core/core.h"
#include "x86/apic.h"

/* host.c and traps.c: the hypervisor's own address space and descriptor tables. */

/* Of a struct paging_format. With A and D set, the processor never writes to an entry. */
#define LONG_MODE_BITS(user)                                                               \
	.leaf = PTE_P | PTE_A | PTE_D | (user), .branch = PTE_P | PTE_RW | PTE_US | PTE_A, \
	.writable = PTE_RW, .not_executable = PTE_NX, .large = PTE_PS

void host_space_init(struct frame_store *store);
struct cpu *host_make_cpu(struct frame_store *store, uint32_t apic_id);

/* So that no guest's frame stays mapped after the exit that needed it. */
void windows_close(void);

/* A warm reset, which the log outlives. */
_Noreturn void machine_reset(void);
void traps_init(void);
/* The second kind of table makes every interrupt do nothing, for draining the APIC. */
void traps_load(bool ignore_interrupts);

/* clock.c: the rates of the TSC and the APIC timer, and kvmclock, which tells them to a stock
 * kernel. */

#define MSR_KVM_WALL_CLOCK  0x4b564d00
#define MSR_KVM_SYSTEM_TIME 0x4b564d01

extern uint32_t apic_timer_khz;

/* Takes 50 ms, and uses this CPU's APIC timer. */
void clock_calibrate(void);
void clock_delay(uint64_t microseconds);
/* Returns false for #GP. */
bool kvmclock_write(uint32_t msr, uint64_t value);

/* tuning.c: the settings that decide how fast a CPU runs. */

/* Finds out what of the cache and of memory bandwidth can be shared out. */
void tuning_probe(void);
/* For the guest that is about to start on this CPU. */
void tuning_apply(void);

/* debug.c: the calling CPU's part in dumping and debugging. */

void debug_show_registers(void);
/* Takes them instead, if root has changed them. */
void debug_exchange_registers(void);
/* After a step or a debug exception: holds the CPU, if it ran at the pace that ends so. */
bool debug_holds(enum cloister_pace pace, uint64_t dr6);

/* machine_check.c: machine checks on CPUs where root's Linux is not there to take them. */

/*
 * Ends the calling CPU's machine check, and returns whether what it was running can go on. If not,
 * `error` is the status of the bank that says so, or 0. With `left_to_root`, it sets that instead
 * of ending one, which root's handler must then do.
 */
bool machine_check_end(uint64_t *error, bool *left_to_root);

/* msr.c: which MSRs a guest has. */

#define MSR_L3_QOS_CFG	   0xc81
#define MSR_PQR_ASSOC	   0xc8f
#define MSR_L3_MASKS	   0xc90
#define MSR_MBA_DELAYS	   0xd50
#define MSR_AMD_BANDWIDTHS 0xc0000200
#define MSR_AMD_COUNTERS   0xc0010200 /* a selector and a count for each */
#define AMD_COUNTERS	   6

void msr_map_init(struct cell *cell);
/* Clears, on this CPU, every MSR that a cell can write or that could act on it. */
void msr_wipe(void);

/* fetch.c: reads and writes the memory of the calling CPU's guest, with no more rights than it has.
 */

/* Through the guest's own tables, as its kernel. Returns how many bytes were there. */
size_t guest_copy_linear(const struct guest_state *state, uint64_t address, void *bytes,
			 size_t size, enum rights direction);

/* uart.c, ports.c and the IO-APICs: the devices that the hypervisor emulates or mediates. Any CPU
 * may call these. */

#define UART_PORTS 8

/* One byte, at an address from 0. */
void uart_access(struct cell *cell, struct access *access);

void cell_ioapic_reset(struct cell_ioapic *ioapic);
void cell_ioapic_access(struct cell *cell, struct access *access);
/* The caller holds the device lock. */
void cell_ioapic_pulse(struct cell *cell, unsigned int pin);

void root_ioapics_init(void);
struct ioapic *root_ioapic_at(hpa_t address);
void root_ioapic_access(struct cell *cell, struct access *access);

void ports_trap_root_config(void);

/* exit.c and others: what a back end calls on an exit, with the guest's registers in guest_regs. */

struct port_exit {
	struct access access;
	bool string, repeat;
	unsigned int address_size; /* of a string instruction; 0 for the code segment's */
	unsigned int length;
};

static inline void count_exit(enum cloister_exit reason)
{
	this_cpu.exits[reason]++;
}

/* Stops the calling CPU's cell. If that is root, it resets the machine, as hardware would. */
void guest_stop(enum cloister_stop reason, uint64_t detail);
/* The code segment's width in bytes. */
unsigned int guest_mode(const struct guest_state *state);
/* As an instruction of that operand size would write it. */
void guest_set_register(unsigned int reg, unsigned int size, uint64_t value);

/* Loads a guest whose FS and GS are like its DS, and whose TR and LDTR are as after reset. */
void guest_load(struct guest_state *state);

/* Each of these completes the instruction, raises an exception, or lets the guest try again. */
void exit_cpuid(uint64_t cr4, unsigned int length);
void exit_hypercall(unsigned int length);
void exit_msr(bool write, unsigned int length);
void exit_port(const struct port_exit *exit);
void exit_memory(gpa_t address, enum rights attempted);
void exit_xsetbv(unsigned int length);
void exit_cache_flush(unsigned int length);
void exit_undefined(void);
void exit_failure(enum cloister_stop reason, uint64_t detail);

/* A cell's, not root's. */
void exit_machine_check(void);
void exit_stepped(void);
/* A physical NMI is pending. */
void exit_nmi(void);

/* The last step of any exit that is not a fast one. It returns when the guest is to run. */
void cpu_serve_requests(void);
