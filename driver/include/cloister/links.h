/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Requests on /dev/cloister that make, end and list links; control.h has the conventions.
 *
 * A cell claims a link to a peer. The claim lasts as long as the cell, and has a link whenever a
 * cell of that name exists. Two cells that claim each other with one protocol get one link.
 * poll() on /dev/cloister also reports that a link has come or gone.
 */
#ifndef CLOISTER_LINKS_H
#define CLOISTER_LINKS_H

#include <cloister/control.h>
#include <cloister/link.h>

#define CLOISTER_MIN_LINK_SIZE	     (3 * CLOISTER_FRAME_SIZE)
#define CLOISTER_MAX_LINK_SIZE	     0x4000000
#define CLOISTER_INTERFACE_NAME_SIZE 16

/* Names are of letters, digits and "_-.,+@", and begin with a letter or digit. */
struct cloister_link_claim {
	char name[CLOISTER_LINK_NAME_SIZE];
	char peer[CLOISTER_NAME_SIZE]; /* may be "root" */
	/* Of the peer's end if that has no claim. Empty means CELL.NAME; root's is always NAME. */
	char peer_name[CLOISTER_LINK_NAME_SIZE];
	char group[CLOISTER_LINK_NAME_SIZE]; /* may be empty */
	uint32_t protocol;		     /* only USER and ETHERNET go to another cell */
	uint32_t flags;
	uint32_t size; /* whole frames; of two claims the larger counts */
	uint32_t ring_size;
	uint8_t mac[CLOISTER_MAC_SIZE]; /* of this end */
	uint16_t reserved;
};

/* Ending a link takes only `claim.name`, of either end, and ends both cells' claims to it. */
struct cloister_link_request {
	struct cloister_request request;
	struct cloister_link_claim claim;
};

/* CLOISTER_LINKS lists these: one for each end that the cell has or claims. Root has ends too. */
struct cloister_link_status {
	struct cloister_link end; /* `serial` is 0 while the claim waits for its peer */
	char peer_name[CLOISTER_LINK_NAME_SIZE];
	char interface[CLOISTER_INTERFACE_NAME_SIZE]; /* root's, on an Ethernet link to root */
};

#define CLOISTER_LINK_ADD    CLOISTER_IOCTL(0x60, cloister_link_request)
#define CLOISTER_LINK_REMOVE CLOISTER_IOCTL(0x61, cloister_link_request)
#define CLOISTER_LINKS	     CLOISTER_IOCTL(0x62, cloister_list_request)

#endif
