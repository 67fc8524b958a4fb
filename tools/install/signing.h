/* SPDX-License-Identifier: GPL-2.0-only */
/* Signs cloister.efi for Secure Boot, with a key that the machine's owner has named. */
#ifndef TOOLS_SIGNING_H
#define TOOLS_SIGNING_H

#include "system.h"

#define SIGNING_KEY	    "/etc/cloister/secure-boot.key" /* PEM */
#define SIGNING_CERTIFICATE "/etc/cloister/secure-boot.der"

extern const char signing_explanation[];

bool signing_has_key(void);
/* Whether there is a key, and the firmware or shim trusts it. */
bool signing_check(struct error *error);
bool signing_sign(const char *path, struct buffer *signed_image, struct error *error);

#endif
