// SPDX-License-Identifier: GPL-2.0-only
/* The rules of one Ethernet interface in root. A new set replaces the old between two frames. */
#include "protocols.h"
#include "filter.h"
#include <linux/netdevice.h>
#include <linux/rtnetlink.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#define LONGEST_DELAY (HZ / 10) /* before it looks for a new rate */

struct rule_set {
	struct rcu_head rcu;
	struct cloister_rules rules;
};

static void replace(struct police *police, struct rule_set *set)
{
	struct rule_set *old = rcu_replace_pointer(police->set, set, true);

	if (old)
		kfree_rcu(old, rcu);
}

static int set_rules(struct police *police, const void __user *rules)
{
	struct rule_set *set = kmalloc(sizeof(*set), GFP_KERNEL);
	int error = set ? 0 : -ENOMEM;

	if (set && copy_from_user(&set->rules, rules, sizeof(set->rules)))
		error = -EFAULT;
	else if (set && !cloister_rules_are_valid(&set->rules))
		error = -EINVAL;
	if (error)
		kfree(set);
	else
		replace(police, set);
	return error;
}

int police_request(struct police *police, void __user *rules, int command)
{
	const struct rule_set *set = rtnl_dereference(police->set);
	const size_t size = sizeof(set->rules);

	if (!link_in_root() || (command != CLOISTER_RULES_GET && command != CLOISTER_RULES_SET))
		return -EOPNOTSUPP;
	if (command == CLOISTER_RULES_SET)
		return capable(CAP_NET_ADMIN) ? set_rules(police, rules) : -EPERM;
	return (set ? copy_to_user(rules, &set->rules, size) : clear_user(rules, size)) ? -EFAULT
											: 0;
}

void police_dismiss(struct police *police)
{
	replace(police, NULL);
}

static bool is_allowed(const struct cloister_rules *rules, const struct sk_buff *skb,
		       bool from_cell)
{
	u8 bytes[FILTER_SIGHT] = {};
	struct sighting frame = { bytes, from_cell };

	if (skb->ip_summed == CHECKSUM_PARTIAL)
		frame.checksum_at = max(skb_checksum_start_offset(skb) + skb->csum_offset, 1);
	return !skb_copy_bits(skb, 0, bytes, min_t(int, skb->len, sizeof(bytes))) &&
	       filter_passes(rules, &frame);
}

static u64 wire_size(const struct sk_buff *skb)
{
	u8 bytes[FILTER_SIGHT] = {};

	if (!skb_is_gso(skb))
		return max_t(u64, skb->len, ETH_ZLEN);
	skb_copy_bits(skb, 0, bytes, min_t(int, skb->len, sizeof(bytes)));
	return segmented_size(bytes, skb->len, skb_shinfo(skb)->gso_size);
}

bool police_passes(struct police *police, const struct sk_buff *skb, bool from_cell)
{
	u64 *paid_until = from_cell ? &police->sent_until : &police->received_until;
	const struct rule_set *set;
	bool passes = true;

	rcu_read_lock();
	set = rcu_dereference(police->set);
	if (set) {
		u32 rate = from_cell ? set->rules.send_rate : set->rules.receive_rate;
		u64 now = rate ? ktime_get_ns() : 0;

		/* What the cell sends too fast waits in the ring. What is sent to it is dropped. */
		passes = from_cell || !rate || *paid_until <= now;
		if (passes && filter_applies(&set->rules, from_cell))
			passes = is_allowed(&set->rules, skb, from_cell);
		if (rate && (passes || from_cell))
			meter_charge(paid_until, now, wire_size(skb), rate);
	}
	rcu_read_unlock();
	return passes;
}

/* A new rate forgives what is owed under the old. */
unsigned long police_delay(struct police *police)
{
	const struct rule_set *set;
	u64 now;
	u32 rate;

	rcu_read_lock();
	set = rcu_dereference(police->set);
	rate = set ? set->rules.send_rate : 0;
	rcu_read_unlock();
	if (rate != police->send_rate)
		police->sent_until = 0;
	police->send_rate = rate;
	now = rate ? ktime_get_ns() : 0;
	if (police->sent_until <= now)
		return 0;
	return min_t(unsigned long, nsecs_to_jiffies(police->sent_until - now) + 1, LONGEST_DELAY);
}
