// SPDX-License-Identifier: GPL-2.0-only
/* A cell file's `nic` nodes. */
#include <ctype.h>
#include <libfdt.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "config.h"
#include "pci.h"
#include "rules.h"
#include "units.h"

#define MAX_VLAN      4094
#define MAC_GROUP_BIT 1
#define MAC_DIGITS    (2 * (size_t)CLOISTER_MAC_SIZE)
#define EXAMPLE_MAC   "02:00:00:12:34:56"
#define EXAMPLE_IP    "10.0.2.20/24"

static bool read_parent(void *node, struct value value, struct error *error)
{
	struct nic_config *nic = node;
	const char *text;
	size_t length;
	uint32_t id;

	if (!value_to_text(value, "eth0", &text, error))
		return false;
	if (pci_parse(text, &id))
		return config_set_text(nic->parent, sizeof(nic->parent), pci_name(id).text, error);
	text += strspn(text, " ");
	length = strcspn(text, " /:*?[\\");
	if (!length || length >= sizeof(nic->parent) || text[length + strspn(text + length, " ")])
		return fail(error, "\"%s\" is neither an interface's name nor a PCI address", text);
	memcpy(nic->parent, text, length);
	return true;
}

/* Twelve digits, grouped as Linux, Windows or Cisco does it. */
static bool parse_mac(const char *text, uint8_t mac[CLOISTER_MAC_SIZE])
{
	size_t digits = 0;

	for (; *text; text++) {
		const char digit[] = { *text, '\0' };

		if (strchr(":-. ", *text) && digits % 2 == 0)
			continue;
		if (!isxdigit((unsigned char)*text) || digits == MAC_DIGITS)
			return false;
		mac[digits / 2] = mac[digits / 2] * HEXADECIMAL + strtoul(digit, NULL, HEXADECIMAL);
		digits++;
	}
	return digits == MAC_DIGITS;
}

bool nic_has_mac(const struct nic_config *nic)
{
	static const uint8_t none[CLOISTER_MAC_SIZE];

	return memcmp(nic->mac, none, sizeof(none)) != 0;
}

static bool read_mac(void *node, struct value value, struct error *error)
{
	struct nic_config *nic = node;
	const char *text;

	if (value.size == CLOISTER_MAC_SIZE && !value_is_strings(value)) /* [02 00 00 12 34 56] */
		memcpy(nic->mac, value.bytes, CLOISTER_MAC_SIZE);
	else if (!value_to_text(value, EXAMPLE_MAC, &text, error))
		return false;
	else if (!parse_mac(text, nic->mac))
		return fail(error, "\"%s\" is not a MAC address such as \"" EXAMPLE_MAC "\"", text);
	if (!nic_has_mac(nic) || nic->mac[0] & MAC_GROUP_BIT)
		return fail(
			error,
			"a NIC cannot have a multicast or all-zero address; start it with 02, or leave it out");
	return true;
}

static bool read_vlan(void *node, struct value value, struct error *error)
{
	struct nic_config *nic = node;

	return value_to_count(value, MAX_VLAN, &nic->vlan, error);
}

static bool value_to_rate(struct value value, uint32_t *rate, struct error *error)
{
	const char *text;

	if (value_is_numbers(value))
		return fail(
			error,
			"a bare number has no unit; write the rate in quotes, such as \"100Mbit\"");
	return value_to_text(value, "100Mbit", &text, error) && rate_parse(text, rate, error);
}

static bool read_rate(void *node, struct value value, struct error *error)
{
	return value_to_rate(value, &((struct nic_config *)node)->rate, error);
}

static bool read_receive_rate(void *node, struct value value, struct error *error)
{
	return value_to_rate(value, &((struct nic_config *)node)->rules.receive_rate, error);
}

static bool read_send(void *node, struct value value, struct error *error)
{
	return rules_read(&((struct nic_config *)node)->rules, true, value, error);
}

static bool read_receive(void *node, struct value value, struct error *error)
{
	return rules_read(&((struct nic_config *)node)->rules, false, value, error);
}

static bool read_self_enforced(void *node, struct value value, struct error *error)
{
	return value_to_flag(value, &((struct nic_config *)node)->self_enforced, error);
}

static bool read_slot(void *node, struct value value, struct error *error)
{
	struct nic_config *nic = node;

	return value_to_count(value, CLOISTER_MAX_FUNCTIONS, &nic->slot, error);
}

static bool add_ip(struct ip_list *list, const char *text, size_t length, struct error *error)
{
	struct ip_address *address = &list->items[list->count];
	char bare[INET6_ADDRSTRLEN] = "";

	if (list->count == MAX_NIC_ADDRESSES)
		return fail(error, "a nic can have at most %d", MAX_NIC_ADDRESSES);
	if (length < sizeof(bare))
		memcpy(bare, text, length);
	address->family = strchr(bare, ':') ? AF_INET6 : AF_INET;
	if (inet_pton(address->family, bare, address->bytes) != 1)
		return fail(error, "\"%s\" is not an IPv4 or IPv6 address", text);
	list->count++;
	return true;
}

static bool take_address(void *context, const char *item, struct error *error)
{
	struct nic_config *nic = context;
	struct ip_address *address = &nic->addresses.items[nic->addresses.count];
	size_t length = strcspn(item, "/");
	uint32_t prefix;

	if (!strcasecmp(item, DHCP)) {
		nic->dhcp = true;
		return true;
	}
	if (!add_ip(&nic->addresses, item, length, error))
		return false;
	if (!item[length] ||
	    !count_parse(item + length + 1, address->family == AF_INET ? IPV4_BITS : IPV6_BITS,
			 &prefix, error) ||
	    !prefix)
		return fail(error,
			    "\"%s\" needs the length of its network's prefix, as in \"" EXAMPLE_IP
			    "\"",
			    item);
	address->prefix = prefix;
	return true;
}

static bool read_address(void *node, struct value value, struct error *error)
{
	struct nic_config *nic = node;

	return value_for_each_item(value, EXAMPLE_IP, take_address, nic, error);
}

const struct ip_address *ip_find_family(const struct ip_list *list, int family)
{
	for (size_t i = 0; i < list->count; i++)
		if (list->items[i].family == family)
			return &list->items[i];
	return NULL;
}

static bool take_gateway(void *context, const char *item, struct error *error)
{
	struct ip_list *gateways = context;
	const struct ip_address *added = &gateways->items[gateways->count];

	return add_ip(gateways, item, strlen(item), error) &&
	       (ip_find_family(gateways, added->family) == added ||
		fail(error, "a nic can have only one for IPv4 and one for IPv6"));
}

static bool read_gateway(void *node, struct value value, struct error *error)
{
	struct nic_config *nic = node;

	return value_for_each_item(value, "10.0.2.2", take_gateway, &nic->gateways, error);
}

static bool read_peer(void *node, struct value value, struct error *error)
{
	struct nic_config *nic = node;

	return value_to_peer(value, nic->peer, error);
}

static const struct node_property properties[] = {
	{ "parent", read_parent },
	{ "peer", read_peer },
	{ "mac", read_mac },
	{ "vlan", read_vlan },
	{ "address", read_address },
	{ "gateway", read_gateway },
	{ "rate", read_rate },
	{ "receive-rate", read_receive_rate },
	{ "send", read_send },
	{ "receive", read_receive },
	{ "self-enforced", read_self_enforced },
	{ "slot", read_slot },
	{ "port-cores", read_port_cores },
	{ "poll-time", read_poll_time },
	{ 0 },
};

static const struct node_type type = {
	"a nic",
	"parent or peer, mac, vlan, address, gateway, rate, receive-rate, send, receive, self-enforced, port-cores and poll-time",
	properties
};

bool nic_goes_to_root(const struct nic_config *nic)
{
	return !strcmp(nic->peer, ROOT_NAME);
}

bool nic_enforces_itself(const struct nic_config *nic)
{
	return nic->self_enforced && !nic_goes_to_root(nic);
}

/* A NIC limits only what a VF sends, and no third party sees a link between two cells. */
static const char *unenforceable_rule(const struct nic_config *nic)
{
	if (nic_goes_to_root(nic) || nic->self_enforced)
		return NULL;
	if (nic->rules.rule_count)
		return nic->rules.rules[0].outgoing ? "send" : "receive";
	return nic->rules.receive_rate ? "receive-rate" : nic->rate && *nic->peer ? "rate" : NULL;
}

bool nic_check_enforcers(const struct nic_config *nic, struct error *error)
{
	return !unenforceable_rule(nic) ||
	       fail(error,
		    "%s: nothing outside the cell could enforce this; make the cell without %s, so that the nic is a link to root, or with \"self-enforced;\" to trust its own stack",
		    unenforceable_rule(nic), *nic->peer ? "peer" : "parent");
}

bool nics_check(const struct config *config, struct error *error)
{
	for (size_t i = 0; i < config->devices.nic_count; i++) {
		const struct nic_config *nic = &config->devices.nics[i];

		if (nic_enforces_itself(nic) &&
		    (i || config->kind != KIND_DATAPLANE || !node_is_first(nic->name, "nic")))
			return fail(
				error,
				"%s: self-enforced: only a dataplane cell's stack does this, and only for nic or nic0",
				nic->name);
	}
	return true;
}

static bool check_whole(const struct nic_config *nic, struct error *error)
{
	if (*nic->parent && *nic->peer)
		return fail(error,
			    "peer: a nic is either a VF of a parent or a link to a peer; keep one");
	if (*nic->peer && nic->vlan)
		return fail(error, "vlan: only a nic with a parent has this");
	if (!nic_check_enforcers(nic, error))
		return false;
	if (nic->dhcp && ip_find_family(&nic->addresses, AF_INET))
		return fail(error, "address: give either \"" DHCP "\" or IPv4 addresses");
	for (size_t i = 0; i < nic->gateways.count; i++)
		if (!ip_find_family(&nic->addresses, nic->gateways.items[i].family))
			return fail(
				error,
				"gateway: this needs an address of its kind, such as \"" EXAMPLE_IP
				"\"");
	return true;
}

bool nic_read(struct device_config *devices, const void *tree, int node, struct error *error)
{
	struct nic_config *nic = &devices->nics[devices->nic_count];

	if (devices->nic_count == MAX_NICS)
		return fail(error, "a cell can have at most %d nics", MAX_NICS);
	if (!node_read(&type, tree, node, nic, error))
		return false;
	if (!*nic->parent && !*nic->peer)
		memcpy(nic->peer, ROOT_NAME, sizeof(ROOT_NAME));
	devices->nic_count++;
	return check_whole(nic, error);
}

struct device_text nic_mac_text(const struct nic_config *nic)
{
	struct device_text text = { "" };
	char *end = text.text;

	for (size_t i = 0; nic_has_mac(nic) && i < CLOISTER_MAC_SIZE; i++)
		end += sprintf(end, i ? ":%02x" : "%02x", nic->mac[i]);
	return text;
}

struct device_text ip_text(const struct ip_address *address)
{
	struct device_text text = { "" };

	if (address)
		inet_ntop(address->family, address->bytes, text.text, sizeof(text.text));
	return text;
}

static struct device_text list_text(const char *first, const struct ip_list *list)
{
	struct device_text text;
	char *end = stpcpy(text.text, first);

	for (const struct ip_address *at = list->items; at < list->items + list->count; at++) {
		end = stpcpy(stpcpy(end, end == text.text ? "" : ","), ip_text(at).text);
		if (at->prefix)
			end += sprintf(end, "/%u", at->prefix);
	}
	return text;
}

struct device_text nic_address_text(const struct nic_config *nic)
{
	return list_text(nic->dhcp ? DHCP : "", &nic->addresses);
}

struct device_text nic_gateway_text(const struct nic_config *nic)
{
	return list_text("", &nic->gateways);
}

static void write_rate(void *tree, const char *name, uint32_t rate)
{
	char text[sizeof("4294967295Mbit")];

	snprintf(text, sizeof(text), "%uMbit", rate);
	tree_put_text(tree, name, rate ? text : "");
}

static void write_rules(void *tree, const char *name, const struct cloister_rules *rules,
			bool outgoing)
{
	struct buffer texts = { 0 };

	rules_format(rules, outgoing, &texts);
	if (texts.size)
		fdt_property(tree, name, texts.data, (int)texts.size);
	buffer_free(&texts);
}

void nic_write(const struct nic_config *nic, void *tree)
{
	fdt_begin_node(tree, nic->name);
	tree_put_text(tree, "parent", nic->parent);
	tree_put_text(tree, "peer", nic->peer);
	if (nic->slot)
		fdt_property_u32(tree, "slot", nic->slot);
	tree_put_text(tree, "mac", nic_mac_text(nic).text);
	if (nic->vlan)
		fdt_property_u32(tree, "vlan", nic->vlan);
	tree_put_text(tree, "address", nic_address_text(nic).text);
	tree_put_text(tree, "gateway", nic_gateway_text(nic).text);
	write_rate(tree, "rate", nic->rate);
	write_rate(tree, "receive-rate", nic->rules.receive_rate);
	write_rules(tree, "send", &nic->rules, true);
	write_rules(tree, "receive", &nic->rules, false);
	tree_put_flag(tree, "self-enforced", nic->self_enforced);
	tree_put_text(tree, "port-cores", nic->port_cores);
	tree_put_text(tree, "poll-time", nic->poll_time);
	fdt_end_node(tree);
}
