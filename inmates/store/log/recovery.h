/* SPDX-License-Identifier: GPL-2.0-only */
/* Opens the store's log and rebuilds the data from it. */
#ifndef STORE_LOG_RECOVERY_H
#define STORE_LOG_RECOVERY_H

#include <caladan.h>

/* Memory holds no data. On failure it has said why on stderr, and changed nothing on the disk. */
bool recovery_load(struct caladan_area *area);
/* Closes the log, and frees all data. */
void recovery_unload(void);

#endif
