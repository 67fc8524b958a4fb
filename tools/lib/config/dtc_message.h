/* SPDX-License-Identifier: GPL-2.0-only */
/* Explains why dtc refused a file. */
#ifndef TOOLS_DTC_MESSAGE_H
#define TOOLS_DTC_MESSAGE_H

#include "error.h"

#define DTC_INPUT_NAME "<stdin>" /* what dtc calls the text that we feed it */

/* `messages` is dtc's standard error after it read `source`, the text of the file `path`. */
void dtc_explain(const char *path, const char *source, const char *messages, struct error *error);

#endif
