/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What the boot driver in root and the kernels of a core cell agree on: where things lie in the
 * cell's memory, what a kernel image looks like, and the mailbox that carries requests. The
 * hypervisor knows none of it.
 *
 * Every node has two slots. The kernel of its CPU lives in one, and the other, the spare, is
 * offered to root. A parked node is run by its host's kernel, and its own slots lie idle.
 */
#pragma once

#include <cloister/platform.h>

#define CLOISTER_MAX_NODES	 128
#define CLOISTER_MAX_CORE_MEMORY 0x2000000000ULL
#define CLOISTER_MAILBOX_ADDRESS 0x200000ULL
#define CLOISTER_SLOTS_ADDRESS	 0x400000ULL
#define CLOISTER_SLOT_SIZE	 0x40000ULL
/* A slot's last frame is the page table that maps the rest of it. */
#define CLOISTER_MAX_KERNEL_SIZE (CLOISTER_SLOT_SIZE - CLOISTER_FRAME_SIZE)
#define CLOISTER_SLOTS_VIRTUAL	 0xffffffffc0000000ULL
#define CLOISTER_REQUEST_VECTOR	 0xf0

/* The cell's offers to root, by index. */
#define CLOISTER_OFFER_MAILBOX	  0
#define CLOISTER_OFFER_SLOT(node) (1 + (node))

/* Node n has slots 2n and 2n + 1, and boots from the first. */
static inline uint32_t cloister_first_slot(uint32_t node)
{
	return 2 * node;
}

static inline uint32_t cloister_slot_node(uint32_t slot)
{
	return slot / 2;
}

static inline uint32_t cloister_other_slot(uint32_t slot)
{
	return slot ^ 1;
}

static inline gpa_t cloister_slot_address(uint32_t slot)
{
	return CLOISTER_SLOTS_ADDRESS + slot * CLOISTER_SLOT_SIZE;
}

static inline uint64_t cloister_slot_virtual(uint32_t slot)
{
	return CLOISTER_SLOTS_VIRTUAL + slot * CLOISTER_PAGE_SIZE;
}

/* A boot image leaves alone everything from the mailbox up to here. */
static inline gpa_t cloister_slots_end(uint32_t nodes)
{
	gpa_t end = cloister_slot_address(cloister_first_slot(nodes));

	return (end + CLOISTER_PAGE_SIZE - 1) & ~(CLOISTER_PAGE_SIZE - 1);
}

/* The command lines of the PVH modules that core-boot takes, besides the config. */
#define CLOISTER_INITRD_MODULE	 "initrd"
#define CLOISTER_FILE_MODULE	 "file "     /* and then its name */
#define CLOISTER_NODE_MODULE	 "node"	     /* one a node, in order: "IMAGE\0ARGUMENTS\0" */
#define CLOISTER_LIBOS_MODULE	 "libos"     /* if there is one, it runs in the images' place */
#define CLOISTER_NIC_MODULE	 "libos-nic" /* the drivers for its sockets, if there is a nic */
#define CLOISTER_GATHERED_MODULE "gathered"  /* a cpio archive of root's files, under the initrd */
#define CLOISTER_POOL_MODULE	 "pool" /* if there is one, the nodes have most memory in common */

#define CLOISTER_KERNEL_MAGIC	  0x6c6e724b65726f43ULL /* "CoreKrnl" */
#define CLOISTER_KERNEL_PROTOCOL  1			/* the version of this file */
#define CLOISTER_BOOT_KCB_VERSION 1			/* what a node starts with */
#define CLOISTER_MAX_KCB_VERSION  63
#define CLOISTER_BUILD_ID_SIZE	  20
#define CLOISTER_KERNEL_NAME_SIZE 32

#define CLOISTER_KERNEL_HOSTS 1 /* it runs parked nodes */
#define CLOISTER_KERNEL_LENDS 2 /* it lends out memory that the cell gains while it runs */

struct cloister_kernel_identity {
	uint64_t magic;
	uint32_t protocol;
	uint32_t flags;
	uint64_t kcb_version;  /* the one that it works on */
	uint64_t kcb_versions; /* bit n: it can take version n over, and hand it on */
	char name[CLOISTER_KERNEL_NAME_SIZE];
};

/*
 * A kernel is a position-independent ELF file linked at 0. Its image is its loadable segments laid
 * out flat, and begins with this. All places are offsets in the image.
 */
struct cloister_kernel_header {
	struct cloister_kernel_identity identity;
	uint32_t entry;
	uint32_t text_end;   /* executable up to here, */
	uint32_t rodata_end; /* read-only up to here, and writable from here on */
	uint32_t image_end;  /* zeroes follow, */
	uint32_t memory_end; /* up to here */
	uint32_t relocations, relocations_end;
	uint32_t build_id;
};

enum cloister_operation {
	/* The kernel of `node`, which is not parked, gives way to the one in `slot`. */
	CLOISTER_OPERATION_REPLACE = 1,
	/* `node` goes to the waiting CPU `target`, under the kernel in `slot`. */
	CLOISTER_OPERATION_MOVE,
	/* `node` goes to the CPU and the kernel of node `target`, which is not parked. */
	CLOISTER_OPERATION_PARK,
	/*
	 * The cell is to use `target` pages of memory, which it has. It answers with how many it
	 * does use, and has released the rest. Only for a kernel with CLOISTER_KERNEL_LENDS.
	 */
	CLOISTER_OPERATION_SET_MEMORY,
};

enum cloister_outcome {
	CLOISTER_OUTCOME_DONE,
	CLOISTER_OUTCOME_INVALID, /* the request made no sense, and nothing stopped */
	CLOISTER_OUTCOME_NO_CPU,  /* the target would not start, and the node stayed */
	CLOISTER_OUTCOME_REFUSED, /* the new kernel declined the KCB, and the old one is back */
	CLOISTER_OUTCOME_FAILED,  /* the new kernel faulted or hung, and the old one is back */
};

/* Nodes that are parked on `node` go wherever it goes. */
struct cloister_core_request {
	uint32_t operation; /* enum cloister_operation */
	uint32_t node;
	uint32_t slot;
	uint32_t target;
	uint64_t kcb_version; /* REPLACE: the version to hand over */
};

struct cloister_core_answer {
	union {
		uint64_t pause_ns;
		uint64_t pages; /* SET_MEMORY */
	};
	uint32_t outcome;  /* enum cloister_outcome */
	uint32_t sequence; /* of the request; written last */
};

struct cloister_node_place {
	uint32_t cpu;  /* the APIC id of where it runs */
	uint32_t host; /* the node whose kernel runs it: itself, unless it is parked */
	uint32_t slot; /* the one of its own two that is not the spare */
	uint32_t up;   /* 1 once a kernel has taken it over */
};

/*
 * A cell has one request in flight at most. Root writes it, then adds one to `sequence`, then sends
 * CLOISTER_REQUEST_VECTOR to the node's CPU. The kernel that ends up with the node answers. Root
 * fills `node_count` and `places` before the cell starts; the kernels keep them true.
 */
struct cloister_mailbox {
	struct cloister_core_request request;
	uint32_t sequence;
	uint32_t node_count;
	struct cloister_core_answer answer;
	struct cloister_node_place places[CLOISTER_MAX_NODES];
	uint32_t boot_pages, pages; /* at its start: those that the memory map shows, and all */
};

_Static_assert(sizeof(struct cloister_mailbox) <= CLOISTER_FRAME_SIZE, "one frame");
_Static_assert(sizeof(struct cloister_kernel_header) == 96, "the linker script writes it");
