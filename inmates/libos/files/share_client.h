/* SPDX-License-Identifier: BSD-2-Clause */
/* Requests of 9P2000.L on a share's link, one at a time. */
#pragma once

#include <cloister/link-end.h>

#include "base/base.h"

#define TOP_FID 0

enum request_type {
	P9_LERROR = 6,
	P9_STATFS = 8,
	P9_LOPEN = 12,
	P9_LCREATE = 14,
	P9_SYMLINK = 16,
	P9_READLINK = 22,
	P9_GETATTR = 24,
	P9_SETATTR = 26,
	P9_READDIR = 40,
	P9_FSYNC = 50,
	P9_MKDIR = 72,
	P9_RENAMEAT = 74,
	P9_UNLINKAT = 76,
	P9_VERSION = 100,
	P9_ATTACH = 104,
	P9_WALK = 110,
	P9_READ = 116,
	P9_WRITE = 118,
	P9_CLUNK = 120,
};

struct share_client {
	struct link_end end;
	const char *name;
	uint8_t *message; /* the request, and then its reply */
	uint32_t size, cursor, limit;
	uint32_t session;      /* counts them; fids last for one */
	unsigned int unheeded; /* replies that are due, and that nobody waits for */
	bool is_open, is_attached, overran;
};

/* Needed before each use of fids. */
long client_attach(struct share_client *client);
/* The most that one read or write moves. */
uint32_t client_payload(const struct share_client *client);

/*
 * Makes a request and waits for its reply. Each letter of `layout` takes an argument: 4 a
 * uint32_t, 8 a uint64_t and s a string. With a uint32_t for their count, d takes bytes and l
 * strings.
 */
long client_call(struct share_client *client, enum request_type type, const char *layout, ...);
/* Does not wait. */
void client_clunk(struct share_client *client, uint32_t fid);

/* These read the reply. Past its end they set `overran`, and give 0 or NULL. */
uint64_t client_number(struct share_client *client, size_t size);
const void *client_bytes(struct share_client *client, size_t size);
