// SPDX-License-Identifier: BSD-2-Clause
/*
 * The receive interrupt, as a file descriptor to sleep on. DPDK's driver for igb's virtual
 * function gives the queue a vector, but never routes or unmasks it; that is done here.
 */
#include <linux/vfio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include <rte_io.h>
#include <rte_vfio.h>

#include "dpdk.h"

/* The virtual function's registers in BAR 0, as in Linux's igbvf/regs.h and mbx.h. */
#define IGBVF_V2PMAILBOX      0x0c40
#define IGBVF_V2PMAILBOX_RSTI 0x40 /* the parent is being reset */
#define IGBVF_EIMS	      0x1524
#define IGBVF_EIMC	      0x1528
#define IGBVF_EICR	      0x1580
#define IGBVF_IVAR0	      0x1700
#define IGBVF_IVAR_VALID      0x80
#define IGBVF_REGISTERS_SIZE  0x2000
#define IGBVF_QUEUE_VECTOR    1 /* 0 is the mailbox's */

static int doorbell;
static bool is_interrupt; /* else it is a virtual device's own descriptor, and needs no care */
static uint8_t *igbvf;

static uint8_t *map_igbvf(const char *address)
{
	struct vfio_region_info bar = { .argsz = sizeof(bar), .index = VFIO_PCI_BAR0_REGION_INDEX };
	void *registers = MAP_FAILED;
	int group, file;

	if (rte_vfio_get_group_num("/sys/bus/pci/devices", address, &group) <= 0)
		return NULL;
	file = ioctl(rte_vfio_get_group_fd(group), VFIO_GROUP_GET_DEVICE_FD, address);
	if (file >= 0 && !ioctl(file, VFIO_DEVICE_GET_REGION_INFO, &bar))
		registers = mmap(NULL, IGBVF_REGISTERS_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED,
				 file, bar.offset);
	return registers == MAP_FAILED ? NULL : registers;
}

bool doorbell_open(uint16_t port, const struct rte_eth_dev_info *info)
{
	struct epoll_event event = { .events = EPOLLIN };

	if (!strcmp(info->driver_name, "net_e1000_igb_vf")) {
		igbvf = igbvf ?: map_igbvf(rte_dev_name(info->device));
		if (!igbvf)
			return false;
		rte_write32(IGBVF_QUEUE_VECTOR | IGBVF_IVAR_VALID, igbvf + IGBVF_IVAR0);
	}
	is_interrupt = igbvf || !rte_eth_dev_rx_intr_disable(port, QUEUE);
	if (!is_interrupt && strcmp(info->driver_name, "net_tap") != 0)
		return false;
	doorbell = rte_eth_dev_rx_intr_ctl_q_get_fd(port, QUEUE);
	return doorbell >= 0 && !epoll_ctl(net_epoll, EPOLL_CTL_ADD, doorbell, &event);
}

bool doorbell_was_wiped(void)
{
	return igbvf && !(rte_read32(igbvf + IGBVF_IVAR0) & IGBVF_IVAR_VALID) &&
	       !(rte_read32(igbvf + IGBVF_V2PMAILBOX) & IGBVF_V2PMAILBOX_RSTI);
}

void doorbell_close(void)
{
	epoll_ctl(net_epoll, EPOLL_CTL_DEL, doorbell, NULL);
}

void doorbell_arm(uint16_t port)
{
	if (igbvf) {
		rte_write32(1U << IGBVF_QUEUE_VECTOR, igbvf + IGBVF_EICR);
		rte_write32(1U << IGBVF_QUEUE_VECTOR, igbvf + IGBVF_EIMS);
		/* The writes are posted. Land them before the caller's last look at the ring. */
		rte_read32(igbvf + IGBVF_EIMS);
	} else if (is_interrupt) {
		rte_eth_dev_rx_intr_enable(port, QUEUE);
	}
}

void doorbell_disarm(uint16_t port)
{
	eventfd_t rings;

	if (!is_interrupt)
		return;
	eventfd_read(doorbell, &rings); /* DPDK has made it non-blocking */
	if (igbvf)
		rte_write32(1U << IGBVF_QUEUE_VECTOR, igbvf + IGBVF_EIMC);
	else
		rte_eth_dev_rx_intr_disable(port, QUEUE);
}
