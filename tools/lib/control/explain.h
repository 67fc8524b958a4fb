/* SPDX-License-Identifier: GPL-2.0-only */
/* Puts into words what the driver and the hypervisor report as numbers. */
#ifndef TOOLS_EXPLAIN_H
#define TOOLS_EXPLAIN_H

#include "config.h"

#define SEE_CONSOLE "\"cloister cell console\" may say why"

const char *state_name(uint32_t state);
/* Why /dev/cloister would not open, with this errno. */
void explain_no_device(int failure, struct error *error);
void explain_refusal(const struct cloister_request *request, int failure, struct error *error);
/* Returns false if the refusal is not one about core cells. */
bool explain_node_refusal(const struct cloister_request *request, struct error *error);
/* Likewise for resizing. */
bool explain_resize_refusal(const struct cloister_request *request, struct error *error);
/* explain_devices.c. The first returns false if the refusal is not of a function or a port. */
bool explain_device_refusal(const struct cloister_request *request, struct error *error);
/* Calls the function "it". */
void explain_function_refusal(const struct cloister_request *request, struct error *error);
/* Leaves the error alone, and returns false, unless the refusal is of one of these claims. */
bool explain_link_refusal(const struct cloister_request *request,
			  const struct cloister_link_claim *claims, size_t count,
			  struct error *error);
/* Why a failed cell stopped. */
void explain_failure(const struct cloister_stop_cause *cause, enum cell_kind kind,
		     struct error *sentence);

#endif
