/* SPDX-License-Identifier: GPL-2.0-only */
/* The password file, for the store and its tool. */
#ifndef STORE_BASE_PASSWORD_H
#define STORE_BASE_PASSWORD_H

#include "base/bytes.h"

/* Its one line, without the line end or a byte-order mark. Exits with a message otherwise. */
struct bytes password_read(const char *path);

#endif
