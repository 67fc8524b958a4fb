/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A disk in memory, for crash tests. It ends requests late and out of order, and when its power is
 * cut it keeps, drops, tears or scrambles each sector that was written and not flushed. All that it
 * does follows from the seed.
 */
#ifndef CALADAN_SIMULATOR_H
#define CALADAN_SIMULATOR_H

#include <caladan.h>

struct caladan_simulator;

/* The disk starts blank. */
struct caladan_simulator *caladan_simulator_create(uint64_t size, uint64_t seed);
void caladan_simulator_destroy(struct caladan_simulator *disk);
/* Turns the power on, and gives a device for caladan_open_device(). One at a time. */
struct caladan_device *caladan_simulator_device(struct caladan_simulator *disk);

/* How many steps there have been. Submitting a request is one, and so is ending it. */
uint64_t caladan_simulator_steps(const struct caladan_simulator *disk);
/* Cuts the power after this many more steps, or now. Every request then fails with -EIO. */
void caladan_simulator_cut_after(struct caladan_simulator *disk, uint64_t steps);
/* The same, but only the program dies: the disk keeps its cache, still unflushed. */
void caladan_simulator_kill_after(struct caladan_simulator *disk, uint64_t steps);
bool caladan_simulator_is_cut(const struct caladan_simulator *disk);
/* Fails one request with -EIO, after this many more have ended well. */
void caladan_simulator_fail_after(struct caladan_simulator *disk, uint64_t requests);
/* From now on fails every read that touches these bytes, and no other. */
void caladan_simulator_spoil(struct caladan_simulator *disk, uint64_t offset, uint64_t size);
/* The medium, to look at or to damage. */
uint8_t *caladan_simulator_bytes(struct caladan_simulator *disk);

#endif
