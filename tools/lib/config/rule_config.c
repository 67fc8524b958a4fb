// SPDX-License-Identifier: GPL-2.0-only
/* A rule as people write it: PROTOCOL [PORT[-PORT]] [from|to NETWORK]. */
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "rules.h"
#include "units.h"

#define MAX_RULE_TEXT 128
#define BLANKS	      " \t"

static const struct protocol {
	const char *name;
	uint8_t number;
	bool has_ports;
} protocols[] = {
	{ "tcp", IPPROTO_TCP, true },
	{ "udp", IPPROTO_UDP, true },
	{ "icmp", IPPROTO_ICMP, false },
	{ "any", 0, false },
};

static const char *preposition(bool outgoing)
{
	return outgoing ? "to" : "from";
}

static bool parse_ports(char *text, struct cloister_rule *rule, struct error *error)
{
	const char *first_text = strsep(&text, "-");
	uint32_t first, last;

	if (!count_parse(first_text, UINT16_MAX, &first, error) ||
	    !count_parse(text ?: first_text, UINT16_MAX, &last, error))
		return false;
	rule->first_port = first;
	rule->last_port = last;
	return first <= last || fail(error, "the lower port comes first");
}

static bool parse_network(char *text, struct cloister_network *network, struct error *error)
{
	const char *address = strsep(&text, "/");
	bool wide = strchr(address, ':');
	uint32_t prefix;

	network->size = wide ? sizeof(struct in6_addr) : sizeof(struct in_addr);
	prefix = network->size * CHAR_BIT;
	if (inet_pton(wide ? AF_INET6 : AF_INET, address, network->bytes) != 1)
		return fail(error, "\"%s\" is not an IPv4 or IPv6 address", address);
	if (text && !count_parse(text, prefix, &prefix, error))
		return false;
	network->prefix = prefix;
	return true;
}

static bool parse_rule(char *text, struct cloister_rule *rule, struct error *error)
{
	const struct protocol *protocol = protocols;
	char *rest, *word = strtok_r(text, BLANKS, &rest);

	while (!word || strcasecmp(word, protocol->name) != 0)
		if (++protocol == protocols + ARRAY_SIZE(protocols))
			return fail(error, "a rule starts with tcp, udp, icmp or any");
	rule->protocol = protocol->number;
	word = strtok_r(NULL, BLANKS, &rest);
	if (word && protocol->has_ports && strchr("0123456789", *word)) {
		if (!parse_ports(word, rule, error))
			return false;
		word = strtok_r(NULL, BLANKS, &rest);
	}
	if (!word)
		return true;
	if (strcasecmp(word, preposition(rule->outgoing)) != 0 ||
	    !(word = strtok_r(NULL, BLANKS, &rest)) || strtok_r(NULL, BLANKS, &rest))
		return fail(
			error,
			"write each rule in quotes of its own, like \"tcp 80-90 %s 10.0.0.0/8\"",
			preposition(rule->outgoing));
	return parse_network(word, &rule->others, error);
}

bool rules_read(struct cloister_rules *rules, bool outgoing, struct value value,
		struct error *error)
{
	if (!value_is_strings(value))
		return fail(error, "this takes a list of rules, such as \"tcp 80\", \"icmp\"");
	for (const char *at = value.bytes; at < value.bytes + value.size; at += strlen(at) + 1) {
		struct cloister_rule rule = { .outgoing = outgoing, .last_port = UINT16_MAX };
		char text[MAX_RULE_TEXT];

		if (rules->rule_count == CLOISTER_MAX_RULES)
			return fail(error, "a nic can have at most %d rules", CLOISTER_MAX_RULES);
		if (!config_set_text(text, sizeof(text), at, error) ||
		    !parse_rule(text, &rule, error))
			return fail_in(error, at);
		rules->rules[rules->rule_count++] = rule;
	}
	return true;
}

static void format_rule(const struct cloister_rule *rule, struct buffer *texts)
{
	char text[MAX_RULE_TEXT] = "", address[INET6_ADDRSTRLEN], *end = text;

	for (size_t i = 0; i < ARRAY_SIZE(protocols); i++)
		if (protocols[i].number == rule->protocol)
			end = stpcpy(end, protocols[i].name);
	if (rule->first_port || rule->last_port != UINT16_MAX)
		end += sprintf(end, " %u", rule->first_port);
	if (rule->first_port != rule->last_port &&
	    (rule->first_port || rule->last_port != UINT16_MAX))
		end += sprintf(end, "-%u", rule->last_port);
	if (rule->others.size)
		sprintf(end, " %s %s/%u", preposition(rule->outgoing),
			inet_ntop(rule->others.size == sizeof(struct in_addr) ? AF_INET : AF_INET6,
				  rule->others.bytes, address, sizeof(address)),
			rule->others.prefix);
	buffer_append(texts, text, strlen(text) + 1);
}

void rules_format(const struct cloister_rules *rules, bool outgoing, struct buffer *texts)
{
	for (uint32_t i = 0; i < rules->rule_count; i++)
		if (rules->rules[i].outgoing == outgoing)
			format_rule(&rules->rules[i], texts);
}
