/* SPDX-License-Identifier: GPL-2.0-only */
/* What the files of cloister-link.ko offer each other. */
#ifndef CLOISTER_LINK_PROTOCOLS_H
#define CLOISTER_LINK_PROTOCOLS_H

#undef pr_fmt
#define pr_fmt(format) KBUILD_MODNAME ": " format

#include "end.h"

extern const struct link_protocol file_protocol, ethernet_protocol, disk_protocol, control_protocol;

/* ends.c */

int ends_start(void);
void ends_stop(void);
void link_hypercall(u64 call, u64 argument);

/* directory.c: it finds no device in root. */

int directory_start(void);
void directory_stop(void);

/* watchdog.c */

struct device;
int watchdog_add(struct device *owner);

/* police.c: all zeroes has no rules. Each direction's calls come one at a time. */

struct sk_buff;

struct police {
	struct rule_set __rcu *set;
	u64 sent_until, received_until; /* by the cell: see meter_charge() */
	u32 send_rate;			/* that the first was reckoned by */
};

/* A request of <cloister/link-rules.h>, under the RTNL. */
int police_request(struct police *police, void __user *rules, int command);
void police_dismiss(struct police *police);
/* The frame begins with its Ethernet header. */
bool police_passes(struct police *police, const struct sk_buff *skb, bool from_cell);
/* For how many jiffies the cell's next frame has to wait. */
unsigned long police_delay(struct police *police);

/* file.c */

int files_start(void);
void files_stop(void);

#endif
