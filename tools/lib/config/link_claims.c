// SPDX-License-Identifier: GPL-2.0-only
/* The links that a config asks for, and how large each kind is. */
#include <stdio.h>
#include <string.h>

#include <cloister/link-export.h>
#include <cloister/own-rules.h>

#include "config.h"

#define MAX_USER_RING MIB /* more only adds to what has to pass through the caches */
#define EXPORT_RING   (32 * KIB)

static const struct {
	const char *name;
	uint32_t ring_size;
	uint32_t size; /* 0 for the rings alone */
} protocols[] = {
	[CLOISTER_PROTOCOL_USER] = { "user" },
	[CLOISTER_PROTOCOL_ETHERNET] = { "ethernet", MIB },
	[CLOISTER_PROTOCOL_DISK] = { "disk", 16 * KIB, 4 * MIB },
	[CLOISTER_PROTOCOL_SHARE] = { "share", 512 * KIB },
	[CLOISTER_PROTOCOL_CONTROL] = { "control", 16 * KIB },
	[CLOISTER_PROTOCOL_AGENT] = { "agent", 128 * KIB },
	[CLOISTER_PROTOCOL_REQUESTS] = { "requests", 128 * KIB },
	[CLOISTER_PROTOCOL_EXPORT] = { CLOISTER_EXPORT_LINK, EXPORT_RING,
				       CLOISTER_FRAME_SIZE + 2 * EXPORT_RING +
					       CLOISTER_EXPORT_BUFFER_SIZE },
	[CLOISTER_PROTOCOL_RULES] = { "rules", 4 * KIB, 16 * KIB },
};

_Static_assert(
	MAX_NICS + MAX_STORAGES + MAX_SHARES + MAX_USER_LINKS + 4 <= CLOISTER_MAX_LINKS,
	"there is room for those of a cell file, requests, and either control and agent, or export and two of rules");

const char *protocol_name(uint32_t protocol)
{
	return protocol && protocol < ARRAY_SIZE(protocols) ? protocols[protocol].name : "unknown";
}

static struct cloister_link_claim claim_of(enum cloister_protocol protocol, const char *name,
					   const char *peer)
{
	struct cloister_link_claim claim = { .protocol = protocol,
					     .ring_size = protocols[protocol].ring_size };

	claim.size = protocols[protocol].size ?: cloister_ring_extent(claim.ring_size);
	snprintf(claim.name, sizeof(claim.name), "%s", name);
	snprintf(claim.peer, sizeof(claim.peer), "%s", peer);
	return claim;
}

struct cloister_link_claim user_link_claim(const struct user_link_config *link)
{
	struct cloister_link_claim claim = claim_of(CLOISTER_PROTOCOL_USER, link->name, link->peer);

	claim.size = link->size;
	claim.ring_size = MAX_USER_RING;
	while (cloister_ring_extent(claim.ring_size) > claim.size)
		claim.ring_size /= 2;
	memcpy(claim.group, link->group, sizeof(claim.group));
	return claim;
}

static void claim_from_root(struct link_claims *claims, enum cloister_protocol protocol,
			    const char *name, bool read_only)
{
	claims->items[claims->count] = claim_of(protocol, name, ROOT_NAME);
	claims->items[claims->count++].flags = read_only ? CLOISTER_LINK_READ_ONLY : 0;
}

static void claim_devices(const struct device_config *devices, struct link_claims *claims)
{
	for (size_t i = 0; i < devices->nic_count; i++) {
		const struct nic_config *nic = &devices->nics[i];

		if (!*nic->peer)
			continue;
		claims->items[claims->count] =
			claim_of(CLOISTER_PROTOCOL_ETHERNET, nic->name, nic->peer);
		claims->items[claims->count].flags =
			devices->nic_count == 1 ? CLOISTER_LINK_ONLY_NIC : 0;
		memcpy(claims->items[claims->count++].mac, nic->mac, sizeof(nic->mac));
	}
	for (size_t i = 0; i < devices->storage_count; i++)
		if (devices->storages[i].served)
			claim_from_root(claims, CLOISTER_PROTOCOL_DISK, devices->storages[i].name,
					devices->storages[i].read_only);
	if (devices->nic_count && nic_enforces_itself(devices->nics))
		claim_from_root(claims, CLOISTER_PROTOCOL_RULES, CLOISTER_NIC_RULES_LINK, false);
	if (devices->storage_count && storage_enforces_itself(devices->storages))
		claim_from_root(claims, CLOISTER_PROTOCOL_RULES, CLOISTER_STORAGE_RULES_LINK,
				false);
}

/* These are named after their protocol. */
static void claim_service(struct link_claims *claims, enum cloister_protocol protocol)
{
	claim_from_root(claims, protocol, protocol_name(protocol), false);
}

void links_claim(const struct config *config, struct link_claims *claims)
{
	const struct link_config *links = &config->links;

	claims->count = 0;
	if (config->kind == KIND_LINUX)
		claim_service(claims, CLOISTER_PROTOCOL_CONTROL);
	if (config->kind == KIND_LINUX && !config->sealed) /* the agent runs root's commands */
		claim_service(claims, CLOISTER_PROTOCOL_AGENT);
	if (*config->elastic.balance.batch || config->family.children)
		claim_service(claims, CLOISTER_PROTOCOL_REQUESTS);
	claim_devices(&config->devices, claims);
	if (config_exports(config))
		claim_service(claims, CLOISTER_PROTOCOL_EXPORT);
	for (size_t i = 0; i < links->share_count; i++)
		claim_from_root(claims, CLOISTER_PROTOCOL_SHARE, links->shares[i].name,
				links->shares[i].read_only);
	for (size_t i = 0; i < links->link_count; i++)
		claims->items[claims->count++] = user_link_claim(&links->links[i]);
}
