/* SPDX-License-Identifier: GPL-2.0-only */
/* What the two halves of a link's device file share. */
#ifndef CLOISTER_LINK_FILE_H
#define CLOISTER_LINK_FILE_H

#include "protocols.h"
#include <linux/cdev.h>
#include <linux/device.h>
#include <linux/fs.h>
#include <linux/poll.h>
#include <cloister/link-device.h>

enum way {
	IN,
	OUT,
	WAYS
};

struct link_device {
	struct device device;
	struct cdev cdev;
	struct link_end *end;
	atomic_t wakes;
	u64 dead_session; /* the peer stopped in it */

	struct mutex locks[WAYS]; /* the rest changes under both, and is read under either */
	unsigned int sessions;
	unsigned int users, writers;
	struct link_file *taker;
};

struct link_file {
	struct link_device *device;
	bool is_user, is_writer; /* as counted in the device */
	unsigned int session;	 /* in which it has moved bytes, or 0 */
	bool armed;
	unsigned int wakes_when_armed;
};

/* file_stream.c */

void file_wake(struct link_end *end);
ssize_t file_read(struct kiocb *call, struct iov_iter *to);
ssize_t file_write(struct kiocb *call, struct iov_iter *from);
__poll_t file_poll(struct file *file, poll_table *table);
int file_take_rings(struct link_file *own);
int file_broadcast(struct cloister_link_broadcast __user *callers);
int file_open(struct inode *inode, struct file *file);
int file_close(struct inode *inode, struct file *file);

#endif
