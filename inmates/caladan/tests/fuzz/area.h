/* SPDX-License-Identifier: GPL-2.0-only */
/* The parts of Caladan's fuzzer. Each puts its `enum part` at the start of its seeds. */
#pragma once

#include <caladan/simulator.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "fuzz.h"

enum part {
	PART_LOG,
	PART_FILES = 0xf1, /* rare, since it is slower */
};

void log_seeds(void);
void log_fuzz(void);
void files_seeds(void);
void files_fuzz(void);
