// SPDX-License-Identifier: BSD-2-Clause
/* SCM_RIGHTS: descriptors that go from one process to another. A cycle of them is never freed. */
#include "files/queue.h"
#include "sockets/socket.h"

#define MAX_RIGHTS 253 /* as on Linux */

APART long rights_pack(const struct msghdr *message, struct parcel **parcel)
{
	const struct cmsghdr *header = message->msg_control;
	int descriptors[MAX_RIGHTS];
	size_t size;

	if (message->msg_controllen < sizeof(*header) || header->cmsg_len < sizeof(*header) ||
	    header->cmsg_len > message->msg_controllen || header->cmsg_level != SOL_SOCKET)
		return -EINVAL;
	size = header->cmsg_len - sizeof(*header);
	if (header->cmsg_type != SCM_RIGHTS)
		return -EOPNOTSUPP;
	if (size > sizeof(descriptors))
		return -EINVAL;
	memcpy(descriptors, header + 1, size);
	*parcel = heap_take(sizeof(**parcel) + size / sizeof(int) * sizeof(struct file *));
	if (!*parcel)
		return -ENOMEM;
	for (size_t index = 0; index < size / sizeof(int); index++) {
		struct file *file = file_take(descriptors[index]);

		if (!file)
			return -EBADF;
		(*parcel)->files[(*parcel)->count++] = file;
	}
	return 0;
}

APART void rights_unpack(struct parcel *parcel, struct msghdr *message, size_t room, int flags)
{
	struct cmsghdr *header = message->msg_control;
	size_t count = 0;

	for (; count < parcel->count && CMSG_LEN((count + 1) * sizeof(int)) <= room; count++) {
		int descriptor = descriptor_add(file_hold(parcel->files[count]),
						flags & MSG_CMSG_CLOEXEC ? O_CLOEXEC : 0);

		if (descriptor < 0)
			break;
		((int *)(header + 1))[count] = descriptor;
	}
	if (count) {
		*header = (struct cmsghdr){ CMSG_LEN(count * sizeof(int)), SOL_SOCKET, SCM_RIGHTS };
		message->msg_controllen = MIN(room, CMSG_SPACE(count * sizeof(int)));
	}
	if (count < parcel->count)
		message->msg_flags |= MSG_CTRUNC;
	parcel_release(parcel);
}
