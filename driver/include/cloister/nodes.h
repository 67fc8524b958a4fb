/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The requests of /dev/cloister about the kernels, nodes and CPUs of a core cell. They follow the
 * rules of control.h. A kernel is a flat image, as <cloister/core-image.h> describes.
 */
#ifndef CLOISTER_NODES_H
#define CLOISTER_NODES_H

#include <cloister/control.h>
#include <cloister/core-boot.h>

#define CLOISTER_ALL_NODES	     0xffffffffU
#define CLOISTER_MAX_SWAP_TIMEOUT_MS 60000

struct cloister_node {
	uint32_t cpu;
	uint32_t host;	  /* the node whose CPU and kernel it uses: itself, unless it is parked */
	uint32_t own_cpu; /* the one that it had last, which may be anybody's by now */
	uint8_t build_id[CLOISTER_BUILD_ID_SIZE];
	char kernel_name[CLOISTER_KERNEL_NAME_SIZE];
};

struct cloister_node_swap {
	uint32_t node;
	uint32_t swapped; /* it ended on the new kernel */
	uint64_t pause_ns;
};

/*
 * Gives one node, or each in turn, another kernel. A parked node stands for its host. If a kernel
 * fails, the nodes before it get their old ones back, and `swaps` is filled all the same. It
 * leaves out the nodes that were never tried, and one that has not answered.
 */
struct cloister_swap_request {
	struct cloister_request request;
	struct cloister_array
		kernel; /* bytes; with none, each node gets the kernel before its own */
	struct cloister_array swaps; /* out: struct cloister_node_swap */
	uint32_t node;
	uint32_t timeout_ms; /* after which a new kernel counts as hung */
};

static inline int cloister_kernel_failed(const struct cloister_request *request)
{
	return request->refusal >= CLOISTER_REFUSAL_KERNEL_DECLINED &&
	       request->refusal <= CLOISTER_REFUSAL_KERNEL_HUNG;
}

struct cloister_place_request {
	struct cloister_request request;
	uint32_t node;
	uint32_t target;   /* NODE_MOVE: an idle CPU of the cell. NODE_PARK: another node */
	uint64_t pause_ns; /* out */
};

/* CPUs come from the pool or root, and go back as a destroyed cell's do. Only idle ones can go. */
struct cloister_cpus_request {
	struct cloister_request request;
	struct cloister_array cpus; /* uint32_t */
};

#define CLOISTER_NODES		  CLOISTER_IOCTL(0x40, cloister_list_request) /* cloister_node */
#define CLOISTER_KERNEL_SWAP	  CLOISTER_IOCTL(0x41, cloister_swap_request)
#define CLOISTER_NODE_MOVE	  CLOISTER_IOCTL(0x42, cloister_place_request) /* also unparks */
#define CLOISTER_NODE_PARK	  CLOISTER_IOCTL(0x43, cloister_place_request)
#define CLOISTER_CELL_ADD_CPUS	  CLOISTER_IOCTL(0x44, cloister_cpus_request)
#define CLOISTER_CELL_REMOVE_CPUS CLOISTER_IOCTL(0x45, cloister_cpus_request)

#endif
