/* SPDX-License-Identifier: GPL-2.0-only */
/* PCI functions, by their ids (see struct cloister_function), as root's sysfs shows them. */
#ifndef TOOLS_PCI_H
#define TOOLS_PCI_H

#include <glob.h>
#include <limits.h>
#include <net/if.h>

#include <cloister/control.h>

#include "error.h"

struct pci_name {
	char text[sizeof("0000:00:00.0")];
};

/* Empty if there is none. */
struct sysfs_text {
	char text[NAME_MAX + 1];
};

/* "0000:03:00.0" or "3:0.0", in either case. */
bool pci_parse(const char *text, uint32_t *id);
struct pci_name pci_name(uint32_t id);
/* Where a cell's BARs go if they do not fit below 4 GiB. */
struct cloister_window pci_high_window(void);

/*
 * What the functions below cannot read for lack of memory looks absent. This fails if that has
 * happened since it was last called, and comes before anything is done on their word.
 */
bool pci_check_reads(struct error *error);
/* Returns how many paths match. The caller frees them with globfree(). */
size_t sysfs_glob(const char *pattern, glob_t *found);

/* One of the function's files that hold a number; 0 if it is missing. */
uint32_t pci_number(uint32_t id, const char *file);
struct sysfs_text pci_driver(uint32_t id);
struct sysfs_text pci_interface(uint32_t id);
/* The function's device of a class such as "nvme", and the reverse. */
struct sysfs_text pci_child(uint32_t id, const char *class);
bool pci_of_class_device(const char *class, const char *name, uint32_t *id);
/* The first line of one of the function's files. */
struct sysfs_text pci_text(uint32_t id, const char *file);
bool pci_write(uint32_t id, const char *file, const char *text, struct error *error);
bool pci_find_vf(uint32_t physical, uint32_t index, uint32_t *id);
bool pci_find_physical(uint32_t vf, uint32_t *id);
bool pci_of_interface(const char *interface, uint32_t *id);
/* The first line of one of a network interface's files. */
struct sysfs_text interface_text(const char *interface, const char *file);

/* Fails, saying how, if root uses a disk or a network interface of the function's. */
bool pci_check_unused(uint32_t id, struct error *error);

#endif
