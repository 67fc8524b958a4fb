/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Hypercalls. From ring 0, VMMCALL (AMD) or VMCALL (Intel) with the call in RAX and arguments in
 * RDI, RSI, RDX and RCX. RAX returns an enum cloister_error. RDX returns the call's value or, on
 * refusal, the offending CPU, address or argument. No other register changes, and a refused call
 * has changed nothing.
 *
 * A CPU is named by its APIC id, a cell by its id, and a PCI function as in struct
 * cloister_function. A buffer is a host-physical address in root's own memory, and is physically
 * contiguous.
 *
 * CPUs, pages and functions pass between root and cells by way of the pool, where nobody can use
 * them.
 */
#pragma once

#include <cloister/types.h>

#define CLOISTER_ROOT_ID     0
#define CLOISTER_MAX_CELLS   1024     /* ids are below this */
#define CLOISTER_MAX_APIC_ID 4096     /* and APIC ids below this */
#define CLOISTER_MAX_BATCH   64	      /* pages in one call */
#define CLOISTER_MAX_COPY    0x10000  /* bytes in one call */
#define CLOISTER_MAX_GRANT   0x200000 /* bytes in one grant */
#define CLOISTER_MAX_GRANTS  256      /* to one cell */
#define CLOISTER_MAX_OFFERS  256      /* of one cell */
#define CLOISTER_MAX_BELLS   4096

enum cloister_call {
	/* Any cell may make these. */

	/* () Does nothing. */
	CLOISTER_CALL_NULL,
	/* (status) Stops the calling cell, which is not root. */
	CLOISTER_CALL_EXIT,
	/*
	 * (slot, gpa, size, open) Opens or closes at most 1 GiB of the calling cell's memory, in
	 * whole pages, to DMA by its function in that slot. All of it is open when the function is
	 * added.
	 */
	CLOISTER_CALL_DMA_WINDOW,
	/*
	 * (bell) If the word of this bell of the caller's is armed, clears it and interrupts the
	 * cell that listens. A bell with CLOISTER_BELL_USER can be rung from any privilege level.
	 * Root's kernel may ring any bell.
	 */
	CLOISTER_CALL_RING,
	/*
	 * (cpu, eip, ebx) Starts a waiting CPU of the calling cell, which is not root, as at a
	 * struct cloister_entry that has nothing else set. It does not wait for the CPU.
	 */
	CLOISTER_CALL_START_CPU = 0x40,
	/*
	 * (eip, ebx) Sets the calling CPU's recovery point, or with an eip of 0 clears it, and
	 * returns whether it had one. Where that CPU would make its cell fail, it is started afresh
	 * at the point instead, which uses the point up.
	 */
	CLOISTER_CALL_SET_RECOVERY,
	/*
	 * (index, gpa, size) Lets root copy to and from these whole frames of the calling cell's
	 * memory, in place of the offer that had the index. A sealed cell is refused.
	 */
	CLOISTER_CALL_OFFER,
	/* () Interrupts root, if it has sent CELL_SIGNAL since the cell's last answer. */
	CLOISTER_CALL_ANSWER,
	/*
	 * (pages) Lets root take the calling cell's memory down to that, until it next gets more or
	 * calls this again.
	 */
	CLOISTER_CALL_RELEASE_MEMORY,

	/* The rest are root's. */

	/* (buffer) Fills a struct cloister_machine_info. */
	CLOISTER_CALL_INFO = 0x100,
	/*
	 * (position, buffer, size) Copies some of the log from byte `position` on, which is at
	 * least log_start, and returns how many bytes.
	 */
	CLOISTER_CALL_LOG_READ,
	/*
	 * (vector, word) Root's boot CPU gets this interrupt, unless it is 0, when a cell stops by
	 * itself or answers; root's 32-bit word, if it names one, is set to 1 first. It also comes
	 * when an IOMMU has faults to report. INFO and CELL_INFO collect those, and allow the next.
	 */
	CLOISTER_CALL_SET_NOTIFY,
	/* (nanoseconds since 1970) The time of day that cells read from kvmclock. */
	CLOISTER_CALL_SET_TIME,

	/* (cpu) Root to pool. Linux has taken it offline. Root keeps its boot CPU. */
	CLOISTER_CALL_CPU_DONATE,
	/* (cpu) Pool to root, where it waits for INIT and SIPI. */
	CLOISTER_CALL_CPU_RECLAIM,
	/* (buffer of hpa_t, count) Root to pool. The pages are dirty. */
	CLOISTER_CALL_PAGES_DONATE,
	/* (page) Zeroes a page of the pool if it is dirty. Only clean pages leave the pool. */
	CLOISTER_CALL_PAGE_SCRUB,
	/* (buffer of hpa_t, count) Pool to root. */
	CLOISTER_CALL_PAGES_RECLAIM,

	/* (page, flags) Makes a stopped cell with its tables in a pool page, and returns its id. */
	CLOISTER_CALL_CELL_CREATE,
	/* (cell) Ends a stopped cell that has no CPU or memory. Its table pages go back, dirty. */
	CLOISTER_CALL_CELL_DESTROY,
	/* (cell, page) Another pool page for the cell's tables: the cure for NO_TABLES. */
	CLOISTER_CALL_CELL_ADD_TABLES,
	/* (cell, cpu) Pool to cell, where it waits for INIT and SIPI. */
	CLOISTER_CALL_CELL_ADD_CPU,
	/* (cell, cpu) Cell to pool, whatever it is doing. */
	CLOISTER_CALL_CELL_REMOVE_CPU,
	/*
	 * (cell, buffer of hpa_t, count) Pool to cell, at the end of the cell's memory. They are
	 * open to each of its functions for which it has made no DMA_WINDOW call.
	 */
	CLOISTER_CALL_CELL_ADD_MEMORY,
	/* (cell, count) Its last pages go to the pool, dirty. It has stopped, or released them. */
	CLOISTER_CALL_CELL_REMOVE_MEMORY,
	/* (cell, buffer with a struct cloister_grant) Maps frames of root's into the cell. */
	CLOISTER_CALL_CELL_GRANT,
	/* (cell, gpa) Ends the grant at that address; no CPU can use it afterwards. */
	CLOISTER_CALL_CELL_REVOKE,
	/*
	 * (cell) Zeroes one more page of a stopped cell, and returns how many are left. A cell
	 * that has run is wiped whole before it is written or started again, and gives up its
	 * functions before that. After a write, the wipe begins anew.
	 */
	CLOISTER_CALL_CELL_WIPE,
	/* (cell, gpa, buffer, size) Copies into a stopped cell's memory. */
	CLOISTER_CALL_CELL_WRITE,
	/* (cell, cpu, buffer with a struct cloister_entry) Starts a stopped cell on that CPU. */
	CLOISTER_CALL_CELL_START,
	/* (cell) Returns once none of its CPUs runs. A cell that has stopped keeps its cause. */
	CLOISTER_CALL_CELL_STOP,
	/* (cell, buffer) Fills a struct cloister_cell_info; for root too. */
	CLOISTER_CALL_CELL_INFO,
	/* (cell, buffer, size) Types on the cell's UART, and returns how many bytes had room. */
	CLOISTER_CALL_CELL_INPUT,

	/*
	 * (function) Root to pool, where its DMA and interrupts are blocked and drained. Root can
	 * still reach its registers there, and resets it before it goes on to anyone.
	 */
	CLOISTER_CALL_FUNCTION_DONATE,
	/* (function) Pool to root. */
	CLOISTER_CALL_FUNCTION_RECLAIM,
	/* (cell, buffer with a struct cloister_function) Pool to a stopped cell that is wiped. */
	CLOISTER_CALL_CELL_ADD_FUNCTION,
	/* (cell, slot) A stopped cell's function goes to the pool, and its grants end. */
	CLOISTER_CALL_CELL_REMOVE_FUNCTION,
	/* (cell, first, count) I/O ports of root's go to a stopped cell, until it is destroyed. */
	CLOISTER_CALL_CELL_ADD_PORTS,
	/*
	 * (bell, ringer, listener, word) Joins two cells, either of which may be root, by a 32-bit
	 * word in root's memory. A word of 0 ends the bell; a cell with bells cannot be destroyed.
	 */
	CLOISTER_CALL_SET_BELL,
	/*
	 * (cell, ways, bandwidth, whole) Reserves for a stopped cell, until it is destroyed, so
	 * many ways of each last-level cache and `bandwidth` parts of the `whole`. That is 100 on
	 * Intel's CPUs, and on AMD's what one cache can draw from memory, in eighths of a GB/s.
	 */
	CLOISTER_CALL_CELL_RESERVE,

	/* These reach into a running cell, and are refused if it is sealed. */

	/* (cell, gpa, buffer, size) Copies out of one of the cell's offers. */
	CLOISTER_CALL_OFFER_READ = 0x180,
	/* (cell, gpa, buffer, size) Copies into one. */
	CLOISTER_CALL_OFFER_WRITE,
	/* (cell, cpu, vector) Interrupts one of the cell's CPUs. */
	CLOISTER_CALL_CELL_SIGNAL,
	/* (cell, cpu) Starts the CPU afresh at its recovery point, and returns if it had one. */
	CLOISTER_CALL_CELL_RECOVER,
	/* (cell, cpu) Makes the CPU a waiting one, whatever it is doing, and disturbs no other. */
	CLOISTER_CALL_CELL_HALT_CPU,
	/*
	 * (cell, cpu, buffer) Keeps the CPU out of its guest, fills a struct cloister_registers and
	 * returns the enum cloister_pace that it had. The cell need not be running. While all of a
	 * cell's CPUs are held, all of its memory is on offer.
	 */
	CLOISTER_CALL_CELL_HOLD_CPU,
	/* (cell, cpu, buffer, pace) Lets a held CPU go on with those registers. */
	CLOISTER_CALL_CELL_RESUME_CPU,
};

/* A CPU that is held by a trap or a step interrupts root. */
enum cloister_pace {
	CLOISTER_PACE_FREE,
	CLOISTER_PACE_WATCHED, /* until a debug exception, which the guest does not get */
	CLOISTER_PACE_STEP,    /* for one instruction */
	CLOISTER_PACE_HELD,
};

/* As the CPU last left its guest; zeroes if it has not run since the cell's start. */
struct cloister_registers {
	uint64_t general[16]; /* in the order in which instructions encode them */
	uint64_t breakpoints[4], rip, rflags, dr7;
	uint64_t cr0, cr3, cr4, efer, cpl,
		dr6; /* these cannot be set; DR6 is as at the last trap */
};

enum cloister_error {
	CLOISTER_OK,
	CLOISTER_ERROR_NO_CALL,	     /* unknown, or not for this caller */
	CLOISTER_ERROR_ARGUMENT,     /* the value */
	CLOISTER_ERROR_BUFFER,	     /* its address */
	CLOISTER_ERROR_NO_CELL,	     /* the id */
	CLOISTER_ERROR_CELL_STATE,   /* the id: running, not wiped or not empty */
	CLOISTER_ERROR_CPU_OWNER,    /* the CPU: absent, someone else's, or root's boot CPU */
	CLOISTER_ERROR_PAGE_OWNER,   /* the page: not memory, someone else's, or listed twice */
	CLOISTER_ERROR_PAGE_BUSY,    /* the page: dirty, or part of it is granted */
	CLOISTER_ERROR_ADDRESS,	     /* the guest address: taken, or not the cell's */
	CLOISTER_ERROR_NO_TABLES,    /* the id */
	CLOISTER_ERROR_LIMIT,	     /* the limit */
	CLOISTER_ERROR_SEALED,	     /* the id */
	CLOISTER_ERROR_NO_REMAPPING, /* the function: no IOMMU remaps both its DMA and interrupts */
	CLOISTER_ERROR_FUNCTION_OWNER, /* the function: absent, someone else's, a bridge or an IOMMU
					*/
	CLOISTER_ERROR_FUNCTION_RESERVED, /* the function: firmware has a DMA region for it */
	CLOISTER_ERROR_FUNCTION_ALIASED,  /* the bridge that takes its requester id */
	CLOISTER_ERROR_FUNCTION_NO_MSI,	  /* the function: it has neither MSI nor MSI-X */
	CLOISTER_ERROR_FUNCTION_HAS_VFS,  /* the function: its VFs are enabled */
	CLOISTER_ERROR_FUNCTION_BAR, /* the BAR's number: smaller than a frame, or not placed */
	CLOISTER_ERROR_PORT,	/* the port: another cell's, or one that controls the machine */
	CLOISTER_ERROR_NO_WAYS, /* the most that are free in one piece */
	CLOISTER_ERROR_NO_BANDWIDTH, /* the parts that are free */
};

/* Flags of a cell. */
#define CLOISTER_CELL_SEALED 1 /* once it has started, root can neither read nor write it */

/* Added to the address of a bell's word. */
#define CLOISTER_BELL_USER 1
/* In the word, with a pin of a cell's IO-APIC, or an APIC id for root's SET_NOTIFY vector. */
#define CLOISTER_BELL_ARMED 0x80000000U

/* Rights of a grant; reading is implied. */
#define CLOISTER_GRANT_WRITE 1

/* The grant at CLOISTER_CONSOLE_ADDRESS, if it is a whole writable ring, also gets UART output. */
struct cloister_grant {
	hpa_t from;
	gpa_t to; /* outside the cell's memory */
	uint64_t size;
	uint32_t rights;
	uint32_t
		slot; /* if not 0, the grant is to that function's DMA and not to the cell's CPUs */
};

#define CLOISTER_BARS 6

struct cloister_function {
	uint32_t id;		   /* segment << 16 | bus << 8 | device << 3 | function */
	uint32_t slot;		   /* its device number on the cell's bus, from 1 */
	gpa_t bars[CLOISTER_BARS]; /* where each memory BAR appears, aligned to its size */
	/*
	 * Root may keep the first frames of BAR 0, and share the next ones with the cell, to go on
	 * administering the function. The cell cannot then turn off bus mastering or MSI-X.
	 */
	uint32_t kept_frames, shared_frames;
};

/*
 * Flat 32-bit protected mode without paging or interrupts, as both PVH and Linux's boot protocol
 * ask. CS is 0x10, the data segments are 0x18, other registers are 0, and the x2APIC is on.
 */
struct cloister_entry {
	uint32_t eip, ebx, esi;
	uint32_t gdt; /* four descriptors */
};

enum cloister_bandwidth {
	CLOISTER_BANDWIDTH_NONE,
	CLOISTER_BANDWIDTH_PERCENT,  /* Intel's MBA */
	CLOISTER_BANDWIDTH_ABSOLUTE, /* AMD's MBE */
};

struct cloister_machine_info {
	uint64_t memory;	    /* the machine's, in bytes */
	uint64_t hypervisor_memory; /* reserved at boot */
	uint64_t pool_pages, pool_cpus;
	uint64_t log_start, log_end; /* positions of the oldest byte kept, and after the newest */
	uint32_t cpus, boot_cpu;
	uint32_t tsc_khz;
	uint32_t cells; /* root too */
	char version[16];
	char backend[16]; /* "svm" or "vmx" */
	char iommu[16]; /* "vt-d" or "amd-vi"; empty if there is none that the hypervisor can use */
	uint32_t iommu_count;
	uint32_t interrupt_remapping;
	uint32_t cache_ways;	    /* of the last-level cache; 0 if it cannot be shared out */
	uint32_t bandwidth_control; /* enum cloister_bandwidth */
};

/* Why a cell is not running. */
enum cloister_stop {
	CLOISTER_STOP_NONE,	    /* it is, or has never been */
	CLOISTER_STOP_REQUESTED,    /* by root */
	CLOISTER_STOP_POWER_OFF,    /* by itself */
	CLOISTER_STOP_REBOOT,	    /* and it wants to be started again */
	CLOISTER_STOP_EXIT,	    /* detail: the status, and anything but 0 is a failure */
	CLOISTER_STOP_TRIPLE_FAULT, /* this and the rest are failures */
	CLOISTER_STOP_BAD_READ,	    /* detail: the guest address, outside what it owns */
	CLOISTER_STOP_BAD_WRITE,
	CLOISTER_STOP_BAD_FETCH,
	CLOISTER_STOP_BAD_MMIO,	 /* detail: the device address; the instruction is no plain move */
	CLOISTER_STOP_BAD_STATE, /* detail: the back end's exit code */
	CLOISTER_STOP_MACHINE_CHECK, /* detail: the status of the bank with the error */
};

struct cloister_stop_cause {
	uint32_t reason; /* enum cloister_stop */
	uint32_t cpu;
	uint64_t detail;
	uint64_t rip;
};

/* Each reason for an exit, with its name in `cloister cell stats`. */
#define CLOISTER_EXIT_REASONS(X)    \
	X(CPUID, "cpuid")           \
	X(HYPERCALL, "hypercall")   \
	X(IPI, "ipi")               \
	X(MSR, "msr")               \
	X(PORT, "port")             \
	X(MEMORY, "memory")         \
	X(NMI, "nmi")               \
	X(MANAGEMENT, "management") \
	X(EXCEPTION, "exception")   \
	X(INSTRUCTION, "instruction")

enum cloister_exit {
#define CLOISTER_EXIT_ENUM(id, name) CLOISTER_EXIT_##id,
	CLOISTER_EXIT_REASONS(CLOISTER_EXIT_ENUM)
#undef CLOISTER_EXIT_ENUM
	CLOISTER_EXIT_COUNT
};

struct cloister_cell_info {
	uint32_t running;
	uint32_t cpus;
	uint64_t pages;
	struct cloister_stop_cause stop;
	uint64_t exits[CLOISTER_EXIT_COUNT]; /* since the cell was made */
	uint64_t dma_faults, interrupt_faults;
};

struct cloister_result {
	uint64_t error; /* enum cloister_error */
	uint64_t value;
};
