// SPDX-License-Identifier: BSD-2-Clause
/* fcntl()'s record locks, which stand between processes only. There is no check for deadlock. */
#include <unistd.h>

#include "files/tree.h"
#include "threads/thread.h"

#define RETRY_TIME MILLISECOND

struct record {
	struct list link;
	const struct inode *inode;
	int owner;
	short type;
	struct span bytes;
};

static struct list records = EMPTY_LIST(records);

static bool overlaps(const struct record *one, const struct record *other)
{
	return one->inode == other->inode && one->bytes.start < other->bytes.end &&
	       other->bytes.start < one->bytes.end;
}

static const struct record *find_rival(const struct record *wanted)
{
	for_each_item(record, &records, struct record, link)
		if (record->owner != wanted->owner && overlaps(record, wanted) &&
		    wanted->type != F_UNLCK && (record->type == F_WRLCK || wanted->type == F_WRLCK))
			return record;
	return NULL;
}

static bool keep(struct record record, struct span bytes)
{
	struct record *kept;

	if (bytes.start >= bytes.end || record.type == F_UNLCK)
		return true;
	kept = heap_take(sizeof(*kept));
	if (!kept)
		return false;
	*kept = record;
	kept->bytes = bytes;
	list_add_before(records.next, &kept->link);
	return true;
}

static long replace(const struct record *wanted)
{
	for_each_item(record, &records, struct record, link) {
		if (record->owner != wanted->owner || !overlaps(record, wanted))
			continue;
		if (!keep(*record, (struct span){ record->bytes.start, wanted->bytes.start }) ||
		    !keep(*record, (struct span){ wanted->bytes.end, record->bytes.end }))
			return -ENOLCK;
		list_remove(&record->link);
		heap_give(record);
	}
	return keep(*wanted, wanted->bytes) ? 0 : -ENOLCK;
}

void records_drop(const struct inode *inode)
{
	replace(&(struct record){ .inode = inode,
				  .owner = current_process->id,
				  .type = F_UNLCK,
				  .bytes.end = UINT64_MAX });
}

static long describe(int descriptor, const struct flock *lock, struct record *record)
{
	const struct file *file = file_of(descriptor);
	uint64_t start = lock->l_start;

	if (!file || !file->inode || !file->inode->contents)
		return file ? -EINVAL : -EBADF;
	if (lock->l_whence != SEEK_SET)
		start += lock->l_whence == SEEK_CUR ? file->offset : file->inode->contents->size;
	*record = (struct record){ .inode = file->inode,
				   .owner = current_process->id,
				   .type = lock->l_type,
				   .bytes = { start + MIN(lock->l_len, 0),
					      lock->l_len ? start + MAX(lock->l_len, 0)
							  : UINT64_MAX } };
	return record->bytes.start > INT64_MAX || (unsigned short)lock->l_type > F_UNLCK ? -EINVAL
											 : 0;
}

static void tell(const struct record *rival, struct flock *lock)
{
	if (!rival) {
		lock->l_type = F_UNLCK;
		return;
	}
	*lock = (struct flock){ rival->type, SEEK_SET, rival->bytes.start,
				rival->bytes.end == UINT64_MAX
					? 0
					: rival->bytes.end - rival->bytes.start,
				rival->owner };
}

long records_control(int descriptor, int command, struct flock *lock)
{
	struct record wanted;
	long result;

	while (!(result = describe(descriptor, lock, &wanted))) {
		if (command == F_GETLK) {
			tell(find_rival(&wanted), lock);
			break;
		}
		if (!find_rival(&wanted))
			return replace(&wanted);
		if (command == F_SETLK)
			return -EAGAIN;
		if (thread_sleep(deadline_after(RETRY_TIME)) == -EINTR)
			return -ERESTARTABLE;
	}
	return result;
}
