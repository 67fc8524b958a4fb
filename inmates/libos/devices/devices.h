/* SPDX-License-Identifier: BSD-2-Clause */
/* What is in /dev, and the PCI functions as Linux shows those that are bound to vfio-pci. */
#ifndef LIBOS_DEVICES_H
#define LIBOS_DEVICES_H

#include "files/tree.h"

#define DEVICE_MODE	 (S_IFCHR | 0666)
#define FUNCTION_ADDRESS "0000:00:%02x.0" /* with its slot, which is also its IOMMU group */

extern struct file *console;

void devices_init(void);
void console_init(void);
void pci_sysfs_init(void);
void watchdog_init(void);

long vfio_open_container(struct inode *inode, int flags);
long vfio_open_group(struct inode *inode, int flags);
/* The device keeps its group open. */
long vfio_open_device(unsigned int slot, struct file *group);

/* A container's DMA mappings are a list. */
long dma_map(struct list *mappings, uintptr_t address, uint64_t iova, uint64_t size);
/* Returns how many bytes were mapped there. */
long dma_unmap(struct list *mappings, uint64_t iova, uint64_t size);

#endif
