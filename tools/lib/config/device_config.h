/* SPDX-License-Identifier: GPL-2.0-only */
/* The part of a cell's config that names devices: `devices`, `io-ports`, `nic` and `storage`. */
#ifndef TOOLS_DEVICE_CONFIG_H
#define TOOLS_DEVICE_CONFIG_H

#include <arpa/inet.h>
#include <net/if.h>

#include <cloister/control.h>
#include <cloister/link-rules.h>

#include "buffer.h"
#include "property.h"

#define MAX_NICS	  16
#define MAX_STORAGES	  4
#define MAX_NIC_ADDRESSES 4
#define SERVED_PATH_SIZE  1024

#define IPV4_BITS 32
#define IPV6_BITS 128
#define DHCP	  "dhcp"

struct ip_address {
	int family;
	uint8_t bytes[sizeof(struct in6_addr)];
	uint8_t prefix; /* its length; 0 for a gateway */
};

struct ip_list {
	struct ip_address items[MAX_NIC_ADDRESSES];
	size_t count;
};

#define MAX_PORT_CORES 16

struct nic_config {
	char name[NODE_NAME_SIZE];
	char parent[IF_NAMESIZE];	/* an interface's name, or a PCI address in full */
	char peer[CLOISTER_NAME_SIZE];	/* instead of a parent: the nic is a link */
	uint8_t mac[CLOISTER_MAC_SIZE]; /* all zeroes until one is given or chosen */
	uint32_t vlan, rate;		/* 0 for none; the rate is in Mbit/s */
	uint32_t slot;
	bool dhcp, self_enforced;
	struct ip_list addresses, gateways;
	struct cloister_rules rules; /* only `receive_rate`, and the list */
	/* For the library OS's sockets, as they are written for it; empty if not set. */
	char port_cores[MAX_PORT_CORES * sizeof("65535:63")],
		poll_time[sizeof("18446744073709551us")];
};

enum export_choice {
	EXPORT_UNSAID,
	EXPORT_NO,
	EXPORT_YES,
};

struct storage_config {
	char name[NODE_NAME_SIZE];
	char parent[NODE_NAME_SIZE]; /* a controller's name, or a PCI address in full */
	uint32_t namespaces[CLOISTER_STORAGE_NAMESPACES];
	size_t namespace_count;
	char file[SERVED_PATH_SIZE]; /* instead of a parent */
	bool read_only;
	enum export_choice export;
	struct cloister_disk_limits limits;
	bool self_enforced;
	bool served; /* by root, over a link: a file, or any disk of a Linux cell */
	uint32_t slot;
};

/*
 * On the cell's bus come the NICs, then storage, each in the order of names, then the devices.
 * Those that are links have slot 0.
 */
struct device_config {
	struct nic_config nics[MAX_NICS];
	struct storage_config storages[MAX_STORAGES];
	uint32_t functions[CLOISTER_MAX_FUNCTIONS];
	struct cloister_port_range ports[CLOISTER_MAX_PORT_RANGES];
	size_t nic_count, storage_count, function_count, port_count;
	/* What devices_claim() has chosen for a new cell. */
	struct cloister_function_claim claims[CLOISTER_MAX_FUNCTIONS];
	size_t claim_count;
};

struct device_text {
	char text[MAX_NIC_ADDRESSES * (INET6_ADDRSTRLEN + sizeof("/128,"))];
};

struct config;

/* device_config.c; the first six are rows of config.c's table. */

bool read_devices(struct config *config, struct value value, struct error *error);
void write_devices(const struct config *config, struct buffer *value);
bool read_device_slots(struct config *config, struct value value, struct error *error);
void write_device_slots(const struct config *config, struct buffer *value);
bool read_io_ports(struct config *config, struct value value, struct error *error);
void write_io_ports(const struct config *config, struct buffer *value);
bool device_config_finish(struct device_config *devices, struct error *error);
/* How many functions the cell has, of all kinds. */
size_t device_count(const struct device_config *devices);
size_t device_queue_count(const struct device_config *devices); /* storage that is not served */
uint32_t device_slot(const struct device_config *devices, size_t function);
struct device_text port_range_text(struct cloister_port_range range);
/* Gives `take` each item of a list of strings, which may also be parted by commas or spaces. */
bool value_for_each_item(struct value value, const char *example,
			 bool (*take)(void *context, const char *item, struct error *error),
			 void *context, struct error *error);

/* nic_config.c */

bool nic_read(struct device_config *devices, const void *tree, int node, struct error *error);
void nic_write(const struct nic_config *nic, void *tree);
const struct ip_address *ip_find_family(const struct ip_list *list, int family);
struct device_text ip_text(const struct ip_address *address);
bool nic_goes_to_root(const struct nic_config *nic);
/* It may, and has to: root sees nothing of what passes. */
bool nic_enforces_itself(const struct nic_config *nic);
/* Fails if nobody would enforce one of its rules. */
bool nic_check_enforcers(const struct nic_config *nic, struct error *error);
bool nics_check(const struct config *config, struct error *error);
bool nic_has_mac(const struct nic_config *nic);
/* These are empty if the nic has none. Several addresses are parted by commas. */
struct device_text nic_mac_text(const struct nic_config *nic);
struct device_text nic_address_text(const struct nic_config *nic);
struct device_text nic_gateway_text(const struct nic_config *nic);

/* nic_arguments.c */

/* Appends " ip=..." for each address of each nic. */
void nic_linux_arguments(const struct device_config *devices, struct buffer *line);

/* nic_sockets.c; rows of nic_config.c's table. */

bool read_port_cores(void *node, struct value value, struct error *error);
bool read_poll_time(void *node, struct value value, struct error *error);

/* storage_config.c */

bool storage_read(struct device_config *devices, const void *tree, int node, struct error *error);
/* Decides whether root serves it. */
bool storage_finish(struct storage_config *storage, bool for_linux, struct error *error);
bool storage_is_limited(const struct storage_config *storage);
/* Like the nic's. */
bool storage_enforces_itself(const struct storage_config *storage);
bool storage_check_enforcer(const struct storage_config *storage, struct error *error);
/* Whether root shows what the cell's first storage holds. */
bool config_exports(const struct config *config);
/* Once the nodes are in order. */
bool storages_check(const struct config *config, struct error *error);
void storage_write(const struct storage_config *storage, void *tree);

#endif
