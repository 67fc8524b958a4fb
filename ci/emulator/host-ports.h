/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Bochs has no virtio, and its UARTs are as slow as real ones. So each of ci/vm's channels is a
 * pair of I/O ports there, between bochs-ports.c in the emulator and ci/guest/host-ports.c in root.
 */
#pragma once

#define HOST_PORT_BASE 0xff00 /* the ports from here up are ours */
#define HOST_CHANNELS  8
#define HOST_CHUNK     0x8000

/* Bytes, up to HOST_CHUNK between two uses of the other port. */
#define HOST_PORT_DATA(channel) (HOST_PORT_BASE + 2 * (channel))
/* A read fetches the next bytes and gives their number, or HOST_END. A write sends those written.
 */
#define HOST_PORT_CONTROL(channel) (HOST_PORT_DATA(channel) + 1)
#define HOST_END		   0xffffffff

/* Takes how many milliseconds have passed with nothing to carry. */
#define HOST_PORT_IDLE HOST_PORT_DATA(HOST_CHANNELS)
/* Written once in each boot. Bochs would start afresh after a reset; this ends it instead. */
#define HOST_PORT_BOOT HOST_PORT_CONTROL(HOST_CHANNELS)
