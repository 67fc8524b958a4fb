/* SPDX-License-Identifier: GPL-2.0-only */
/* The settings that decide how fast a CPU runs. */
#pragma once

/* Finds out what of the cache and of memory bandwidth can be shared out. */
void tuning_probe(void);
/* For the guest that is about to start on this CPU. */
void tuning_apply(void);
