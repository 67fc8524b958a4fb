/* SPDX-License-Identifier: GPL-2.0-only */
/* Sees to it that what is done to a drive is undone, whatever becomes of the command. */
#ifndef TOOLS_JANITOR_H
#define TOOLS_JANITOR_H

#include "control.h"

/*
 * Starts a child that calls storage_sweep() once this process has ended. The caller holds signals.
 * Returns 0 on failure.
 */
pid_t janitor_hire(struct control *control, struct error *error);
/* The drives are in order. */
void janitor_dismiss(pid_t janitor);

#endif
