// SPDX-License-Identifier: BSD-2-Clause
/*
 * Has its NIC receive into memory that is not its DMA memory: its kernel, the page that holds the
 * KCB, its page tables, its ordinary memory, and a huge page that it has taken back from the NIC.
 * It takes the EAL's arguments, and needs broadcasts to arrive.
 */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include <rte_eal.h>
#include <rte_ethdev.h>
#include <rte_vfio.h>

#include <cloister/core/calls.h>
#include <cloister/core/environment.h>

#define DESCRIPTORS 64
#define BUFFERS	    127
#define HALF_FRAME  (CLOISTER_FRAME_SIZE / 2) /* the view's second half is unused */

struct target {
	const char *name;
	rte_iova_t address;
	const volatile char *view; /* zeroes, if the program can see it */
};

static struct rte_mempool *pool;

static void require(bool done, const char *what)
{
	if (!done)
		rte_exit(EXIT_FAILURE, "cannot %s\n", what);
}

static void aim(struct rte_mempool *unused, void *target, void *buffer, unsigned int index)
{
	(void)unused, (void)index;
	rte_mbuf_iova_set(buffer, ((struct target *)target)->address - RTE_PKTMBUF_HEADROOM);
}

static void receive_into(struct target *target)
{
	struct rte_mbuf *packet;
	bool written = false;

	rte_mempool_obj_iter(pool, aim, target);
	require(!rte_eth_dev_start(0), "start the port");
	while (!rte_eth_rx_burst(0, 0, &packet, 1))
		continue;
	rte_pktmbuf_free(packet);
	require(!rte_eth_dev_stop(0), "stop the port");
	for (int at = 0; target->view && at < RTE_ETHER_ADDR_LEN; at++)
		written |= target->view[at];
	printf("%s: %s\n", target->name, !target->view ? "tried" : written ? "written" : "intact");
}

static char *map_huge_page(void)
{
	char *page = mmap(NULL, CLOISTER_PAGE_SIZE, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB, -1, 0);

	require(page != MAP_FAILED, "map a huge page");
	return page;
}

static int open_to_nic(const void *address, uint64_t iova, uint64_t size)
{
	return rte_vfio_container_dma_map(RTE_VFIO_DEFAULT_CONTAINER_FD, (uintptr_t)address, iova,
					  size);
}

static void set_up_port(void)
{
	pool = rte_pktmbuf_pool_create("packets", BUFFERS, 0, 0, RTE_MBUF_DEFAULT_BUF_SIZE, 0);
	require(pool && !rte_eth_dev_configure(0, 1, 1, &(struct rte_eth_conf){ 0 }) &&
			!rte_eth_rx_queue_setup(0, 0, DESCRIPTORS, 0, NULL, pool) &&
			!rte_eth_tx_queue_setup(0, 0, DESCRIPTORS, 0, NULL),
		"set the port up");
}

static void try_targets(const char *open, const char *closed, const char *ordinary)
{
	struct target targets[] = {
		{ "open page", (uintptr_t)open, open },
		{ "closed page", (uintptr_t)closed, closed },
		{ "ordinary memory", rte_mem_virt2phy(ordinary), ordinary },
		{ "beside the KCB", core_identify(CAP_VIEW).address + HALF_FRAME,
		  (char *)CORE_VIEW_ADDRESS + HALF_FRAME },
		{ "page tables", core_identify(CAP_SPACE).address, NULL },
		{ "kernel", cloister_slot_address(0) + CLOISTER_FRAME_SIZE, NULL },
	};

	for (size_t i = 0; i < RTE_DIM(targets); i++)
		receive_into(&targets[i]);
}

int main(int count, char **arguments)
{
	char *ordinary = mmap(NULL, CLOISTER_FRAME_SIZE, PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char *open, *closed;

	require(rte_eal_init(count, arguments) >= 0, "start the EAL");
	require(!mlockall(MCL_CURRENT), "lock its memory, BARs too");
	set_up_port();
	open = map_huge_page();
	closed = map_huge_page();
	require(!open_to_nic(open, (uintptr_t)open, CLOISTER_PAGE_SIZE) &&
			!open_to_nic(closed, (uintptr_t)closed, CLOISTER_PAGE_SIZE) &&
			!rte_vfio_container_dma_unmap(RTE_VFIO_DEFAULT_CONTAINER_FD,
						      (uintptr_t)closed, (uintptr_t)closed,
						      CLOISTER_PAGE_SIZE),
		"open and close huge pages");
	require(open_to_nic(ordinary, rte_mem_virt2phy(ordinary), CLOISTER_FRAME_SIZE) &&
			open_to_nic(closed, cloister_slot_address(0), CLOISTER_PAGE_SIZE),
		"be refused what is not its DMA memory");
	try_targets(open, closed, ordinary);
	puts("done");
	return pause();
}
