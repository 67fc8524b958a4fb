/* SPDX-License-Identifier: BSD-2-Clause */
/* The whole bare-metal inmate library. Only the parts that an inmate calls are linked into it. */
#ifndef CLOISTER_INMATE_H
#define CLOISTER_INMATE_H

#include <cloister/inmate/config.h>
#include <cloister/inmate/console.h>
#include <cloister/inmate/cpus.h>
#include <cloister/inmate/exceptions.h>
#include <cloister/inmate/interrupts.h>
#include <cloister/inmate/memory.h>
#include <cloister/inmate/pci.h>
#include <cloister/inmate/spinlock.h>
#include <cloister/inmate/start.h>
#include <cloister/inmate/text.h>
#include <cloister/inmate/timer.h>
#include <cloister/inmate/watchdog.h>

#endif
