/* SPDX-License-Identifier: GPL-2.0-only */
/* Where cloister.efi goes among the programs that boot the machine. */
#ifndef TOOLS_CHAIN_H
#define TOOLS_CHAIN_H

#include "efi.h"

struct chain {
	struct loader entry; /* what the firmware starts: cloister.efi, or a shim that starts it */
	struct loader next;  /* what cloister.efi starts */
};

bool entry_is_ours(int number);
/* The lowest of Cloister's boot entries, or NO_ENTRY. */
int own_entry(void);

/* The loader that booted the machine, or the one at the path `given`. */
bool chain_find_loader(const struct esp *esp, const char *given, struct loader *loader,
		       struct error *error);
bool chain_plan(const struct esp *esp, const struct loader *loader, bool secure_boot,
		struct chain *chain, struct error *error);
/* The text of cloister.conf. */
void chain_write_config(const struct chain *chain, struct buffer *text);

#endif
