/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What test inmates fill their memory with. It is computed, so that neither an image nor the code
 * that searches root for it holds a copy.
 */
#ifndef TESTS_SECRET_H
#define TESTS_SECRET_H

#include <cloister/types.h>

#define SECRET_MULTIPLIER 0x9e3779b97f4a7c15ULL

/* Each aligned 16 bytes of memory hold one. */
struct secret {
	uint64_t address, hash;
};

static inline struct secret secret_at(uint64_t address)
{
	return (struct secret){ address, address * SECRET_MULTIPLIER };
}

static inline bool is_secret(struct secret secret)
{
	return secret.address && secret.hash == secret_at(secret.address).hash;
}

#endif
