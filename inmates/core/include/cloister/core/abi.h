/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What a program sees of any core kernel.
 *
 * SYSCALL with CORE_CALL_BASE plus the call in RAX, and arguments in RDI, RSI, RDX, R10, R8 and R9.
 * RAX returns an enum core_error, and the argument registers from RSI on return values. A call may
 * change those six, RCX and R11, and nothing else. Capabilities are named by their index in the
 * caller's table, and a new one goes to an empty `index` of a `table` that the caller names.
 */
#ifndef CLOISTER_CORE_ABI_H
#define CLOISTER_CORE_ABI_H

#include <cloister/core-boot.h>

#define CORE_CALL_BASE	    0xc10000
#define CORE_USER_END	    0x7ffffffff000ULL
#define CORE_FOREVER	    UINT64_MAX /* as a deadline */
#define CORE_NO_CAPABILITY  UINT64_MAX
#define CORE_MESSAGE_WORDS  4
#define CORE_PRIORITIES	    8 /* the highest number runs first */
#define CORE_MAX_SLOTS	    16384
#define CORE_MAX_DEPTH	    250 /* of derivation and nesting together */
#define CORE_INTERRUPTS	    64	/* bound at once on a node */
#define CORE_DOORBELLS	    64
#define CORE_MAX_DMA_WINDOW 0x40000000ULL
#define CORE_CHANGES	    CORE_DOORBELLS /* as a KCB's source: its CPU or kernel has changed */

enum core_type {
	CORE_EMPTY,
	/* These are retyped from untyped memory. */
	CORE_UNTYPED,
	CORE_FRAME, /* any number of contiguous 4 KiB frames */
	CORE_TABLE, /* of capabilities */
	CORE_SPACE, /* an address space */
	CORE_THREAD,
	CORE_ENDPOINT,
	CORE_INTERRUPT,
	CORE_PAGE_TABLE, /* only by MAP */
	CORE_KCB,	 /* only at boot; it stands for the holder's node */
	/* These are not memory. */
	CORE_MAPPING,
	CORE_DMA_WINDOW,
	CORE_PORTS,
	CORE_PIN, /* of the IO-APIC */
	CORE_FUNCTION,
};

/*
 * On a frame these limit mappings. An endpoint needs WRITE to call and READ to receive. A KCB needs
 * READ for doorbells and WRITE to stop the cell. All else needs WRITE to be used at all.
 */
#define CORE_READ	1
#define CORE_WRITE	2
#define CORE_EXECUTE	4
#define CORE_ALL_RIGHTS 7
#define CORE_LARGE	8 /* for MAP: use 2 MiB pages */

enum core_call {
	/*
	 * (untyped, type, size, table, index) Makes a zeroed object and returns its physical
	 * address. `size` is in bytes for untyped memory and frames, and in slots for a table.
	 * From a KCB, it borrows whole 2 MiB pages of the cell's spare memory as untyped memory,
	 * until that is deleted. A kernel without CLOISTER_KERNEL_LENDS refuses a KCB here.
	 */
	CORE_CALL_RETYPE,
	/*
	 * (source, table, index, rights, first, size) With a `size`, the copy of a frame or of
	 * ports covers only that part. `first` is the badge for an endpoint that has none yet.
	 */
	CORE_CALL_COPY,
	/* (capability) Deletes all that came from it. */
	CORE_CALL_REVOKE,
	/* (capability) The same, and then itself. An object ends with its first capability. */
	CORE_CALL_DELETE,
	/*
	 * (capability) Returns its type, rights, address or number, size, and bytes unused. Those
	 * of a KCB are the cell's spare memory.
	 */
	CORE_CALL_IDENTIFY,

	/*
	 * (space, frame, offset, address | rights, size, untyped) Replaces what was mapped there,
	 * with page tables from `untyped`. If those run out, a first part stays mapped.
	 */
	CORE_CALL_MAP,
	/* (space, address, size) Stops with an error at a 2 MiB page that it would split. */
	CORE_CALL_UNMAP,

	/* (thread, table, space, endpoint for faults) Each but the first may be none. */
	CORE_CALL_CONFIGURE,
	/* (thread, priority, ceiling) A thread hands out no more than its own ceiling. */
	CORE_CALL_SET_PRIORITY,
	/*
	 * (thread, handler) Any other SYSCALL of the thread's goes on at `handler`, with the return
	 * address in RCX, the flags in R11, and all else as it was. 0 ends that.
	 */
	CORE_CALL_REFLECT,
	/* (thread, struct core_context *) */
	CORE_CALL_READ_CONTEXT,
	/* (thread, const struct core_context *) The thread is stopped, or has faulted. */
	CORE_CALL_WRITE_CONTEXT,
	/* (thread) Lets a stopped thread run. */
	CORE_CALL_START,
	/* (thread) A call in which it is blocked returns CANCELLED. */
	CORE_CALL_STOP,
	/* () Lets the other threads of the caller's priority run. */
	CORE_CALL_YIELD,

	/* (endpoint, four words) Waits for the reply, and returns its four words. */
	CORE_CALL_CALL,
	/*
	 * (endpoint, four words) Replies, if the thread owes a reply, and waits for a message.
	 * Returns four words and the badge, and in RDI the enum core_message_kind.
	 */
	CORE_CALL_RECEIVE,
	/* (unused, four words) */
	CORE_CALL_REPLY,

	/* (uint32_t *word, expected, deadline) Sleeps if the word holds that. NULL only sleeps. */
	CORE_CALL_WAIT,
	/* (uint32_t *word, count) Wakes this node's waiters, oldest first; returns how many. */
	CORE_CALL_WAKE,

	/*
	 * (interrupt, source, index, uint32_t *word) Each interrupt adds one to the word and wakes
	 * its waiters. The source is a pin; or a BAR's frame, with the offset of an MSI-X entry; or
	 * a KCB, with a doorbell or CORE_CHANGES. Interrupts may merge, and may be spurious.
	 */
	CORE_CALL_BIND,
	/* (KCB, node, doorbell) */
	CORE_CALL_RING,
	/* (ports, port, bytes, write, value) Returns what it read. */
	CORE_CALL_PORT,
	/* (function, offset, bytes, write, value) The same for PCI config space. */
	CORE_CALL_CONFIG,
	/*
	 * (function, frame, table, index) The function may use the frame, which is whole 2 MiB
	 * pages and 1 GiB at most, for as long as the new capability exists.
	 */
	CORE_CALL_OPEN_DMA,
	/* (KCB, status) Stops the cell. */
	CORE_CALL_EXIT,
	CORE_CALL_COUNT
};

#define CORE_ERRORS(X)                                   \
	X(NO_CALL, "no such call")                       \
	X(CAPABILITY, "no such capability")              \
	X(RIGHTS, "the capability does not allow it")    \
	X(ARGUMENT, "bad argument")                      \
	X(ADDRESS, "bad address")                        \
	X(OCCUPIED, "the slot is in use")                \
	X(NO_MEMORY, "out of memory")                    \
	X(LIMIT, "too many, or nested too deeply")       \
	X(STATE, "the thread is not in the right state") \
	X(CHANGED, "the word has changed")               \
	X(TIMEOUT, "the deadline has passed")            \
	X(CANCELLED, "cancelled")                        \
	X(PROGRAM, "not a program for the core kernel")

enum core_error {
	CORE_OK,
#define CORE_ERROR_ENUM(id, text) CORE_ERROR_##id,
	CORE_ERRORS(CORE_ERROR_ENUM)
#undef CORE_ERROR_ENUM
	CORE_ERROR_COUNT
};

enum core_message_kind {
	CORE_MESSAGE_CALL,
	CORE_MESSAGE_FAULT, /* with the words below; a reply lets the thread try again */
};

enum {
	CORE_FAULT_VECTOR,
	CORE_FAULT_ERROR_CODE,
	CORE_FAULT_ADDRESS,
	CORE_FAULT_RIP
};

struct core_registers {
	uint64_t r15, r14, r13, r12, r11, r10, r9, r8, rbp, rdi, rsi, rdx, rcx, rbx, rax;
	uint64_t vector, error_code; /* of the last entry to the kernel */
	uint64_t rip, cs, rflags, rsp, ss;
};

/* Aligned so that it lies in one page. */
struct __attribute__((aligned(256))) core_context {
	struct core_registers registers;
	uint64_t fs_base, gs_base;
};

#define CORE_CLOCK_SHIFT 32

/* The kernel keeps this true, and programs may map it read-only. */
struct core_view {
	uint64_t clock_scale;  /* nanoseconds per TSC cycle, shifted left */
	uint64_t clock_offset; /* only grows, and only while the node stands still */
	uint64_t epoch;	       /* nanoseconds since 1970 when the clock read 0 */
	uint64_t entries;      /* to the kernel, for any reason */
	uint32_t changes;      /* of CPU or kernel */
	uint32_t node, host;   /* they differ while it is parked */
	uint32_t cpu;	       /* the APIC id */
	uint32_t tsc_khz;
	char kernel[CLOISTER_KERNEL_NAME_SIZE];
};

static inline uint64_t core_cycles_to_ns(uint64_t cycles, uint64_t scale)
{
	return (unsigned __int128)cycles * scale >> CORE_CLOCK_SHIFT;
}

#endif
