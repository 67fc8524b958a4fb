/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * New files for a permanent installation are on trial: Cloister is the next boot but no longer the
 * first in order, so that a reset after a bad upgrade boots the machine's own entry. OWN_TRIAL
 * remembers that it is to be first again, which the boot that works then sees to.
 */
#ifndef TOOLS_TRIAL_H
#define TOOLS_TRIAL_H

#include "efi.h"

/* Also while it is on trial. */
bool installation_is_permanent(const struct esp *esp);

/* Comes before any file changes. */
bool trial_begin(const struct esp *esp, int entry, struct error *error);
/* Puts the entry first. */
bool trial_end(const struct esp *esp, int entry, struct error *error);
/* Ends a trial if this boot is the one, and fails if that boot has failed. */
bool trial_judge(const struct esp *esp, struct error *error);

#endif
