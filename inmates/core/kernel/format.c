// SPDX-License-Identifier: GPL-2.0-only
/* A kernel that knows one KCB version converts nothing. One that knows more replaces these. */
#include "kernel.h"

__attribute__((weak)) bool kcb_import(const void *from, kcb_t *to)
{
	(void)from, (void)to;
	return false;
}

__attribute__((weak)) void kcb_export(const kcb_t *from, void *to, uint64_t version)
{
	(void)from, (void)to;
	kernel_panic("cannot write KCB version %lu", version);
}
