// SPDX-License-Identifier: BSD-2-Clause
/* Addresses to and from text. */
#include <arpa/inet.h>
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backend.h"

#define DECIMAL 10

static bool parse_ip(struct in6_addr *ip, const char *start, size_t length)
{
	char text[INET6_ADDRSTRLEN];
	struct in_addr ipv4;

	if (length >= sizeof(text))
		return false;
	memcpy(text, start, length);
	text[length] = '\0';
	if (inet_pton(AF_INET, text, &ipv4) != 1)
		return inet_pton(AF_INET6, text, ip) == 1;
	*ip = net_ipv4_mapped(ipv4.s_addr);
	return true;
}

/* @text is empty, or ":PORT". */
static bool parse_port(uint16_t *port, const char *text)
{
	unsigned long number;
	char *end;

	if (!*text)
		return true;
	if (text[0] != ':' || !isdigit((unsigned char)text[1]))
		return false;
	number = strtoul(text + 1, &end, DECIMAL);
	*port = number;
	return !*end && number <= UINT16_MAX;
}

int net_address_parse(struct net_address *address, const char *text)
{
	struct net_address parsed = { .port = address->port };
	const char *colon = strchr(text, ':');
	const char *end = text + strlen(text);
	const char *port = end;

	if (*text == '[') {
		end = strchr(++text, ']');
		if (!end)
			return -EINVAL;
		port = end + 1;
	} else if (colon && colon == strrchr(text, ':')) {
		end = port = colon;
	}
	if (!parse_ip(&parsed.ip, text, end - text) || !parse_port(&parsed.port, port))
		return -EINVAL;
	*address = parsed;
	return 0;
}

char *net_address_format(const struct net_address *address, char text[NET_ADDRESS_TEXT_SIZE])
{
	char ip[INET6_ADDRSTRLEN];
	in_addr_t ipv4 = net_ipv4(address);

	if (net_is_ipv4(address))
		snprintf(text, NET_ADDRESS_TEXT_SIZE, "%s:%u",
			 inet_ntop(AF_INET, &ipv4, ip, sizeof(ip)), address->port);
	else
		snprintf(text, NET_ADDRESS_TEXT_SIZE, "[%s]:%u",
			 inet_ntop(AF_INET6, &address->ip, ip, sizeof(ip)), address->port);
	return text;
}
