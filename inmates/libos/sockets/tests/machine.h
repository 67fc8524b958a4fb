/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The rest of the library OS, for sockets on the host: one thread on a simulated clock, and a NIC
 * whose wire is a mirror. A packet comes back with its addresses swapped, so the cell meets itself
 * at every other address.
 */
#ifndef SOCKETS_TESTS_MACHINE_H
#define SOCKETS_TESTS_MACHINE_H

#include "sockets/socket.h"

#define OWN_ADDRESS    "10.0.0.1"
#define PEER_ADDRESS   "10.0.0.2"
#define MACHINE_MEMORY (8 * MIB)

/* May change a frame on the wire, and returns false to lose it. */
extern bool (*wire_meddler)(uint8_t *frame, size_t length);
extern bool wire_has_frames;

/* Lets the network run until it is quiet. */
void machine_settle(void);
/* Lets some time pass. */
void machine_idle(uint64_t deadline);
unsigned int machine_open_files(void);

#endif
