// SPDX-License-Identifier: BSD-2-Clause
/*
 * A `share`: a folder of root's, with no cache of its data. Only an open file keeps a fid. All else
 * walks to its file by the names in the tree.
 */
#include <dirent.h>
#include <linux/magic.h>

#include "files/mounts.h"
#include "files/share_client.h"
#include "time/clocks.h"

#define WORK_FID       1
#define SECOND_FID     2 /* for the folder that a file moves to */
#define FIRST_OPEN_FID 3
#define MAX_FIDS       8192 /* as root's server has it */
#define MAX_WALK       16   /* names in one request */
#define WORD_BITS      64

#define QID_BEFORE_PATH 5 /* its type and version */
#define GET_BASIC	0x7ffULL
#define SET_MODE	0x001
#define SET_SIZE	0x008
#define SET_TIME	0x120 /* MTIME and MTIME_SET */

struct share {
	struct mount mount;
	struct share_client client;
	uint64_t used_fids[MAX_FIDS / WORD_BITS];
};

struct __attribute__((packed)) attributes {
	uint64_t valid;
	uint8_t qid[QID_BEFORE_PATH];
	uint64_t number;
	uint32_t mode, user, group;
	uint64_t links, device, size, block_size, blocks;
	uint64_t accessed[2], modified[2];
};

struct __attribute__((packed)) space {
	uint32_t type, block_size;
	uint64_t blocks, free, available, files, free_files;
};

static struct share *share_of(const struct inode *inode)
{
	return (struct share *)inode->mount;
}

static struct share_client *client_of(const struct inode *inode)
{
	return &share_of(inode)->client;
}

static const struct inode *ancestor(const struct inode *inode, unsigned int levels)
{
	while (levels--)
		inode = inode->parent;
	return inode;
}

/* The last `*left` names of the way to the inode's child `name`, or as many as one request takes.
 */
static long walk_some(const struct inode *inode, const char *name, unsigned int *left,
		      uint32_t from, uint32_t fid)
{
	struct share_client *client = client_of(inode);
	const char *names[MAX_WALK];
	unsigned int count = 0;
	long result;

	for (; *left && count < MAX_WALK; count++) {
		--*left;
		names[count] =
			name && !*left ? name : ancestor(inode, *left - (name != NULL))->name;
	}
	result = client_call(client, P9_WALK, "44l", from, fid, names, count);
	return result ?: client_number(client, sizeof(uint16_t)) == count ? 0 : -ENOENT;
}

/* Makes `fid` stand for the inode, or for its child `name`. On failure there is no such fid. */
static long walk_to(const struct inode *inode, const char *name, uint32_t fid)
{
	unsigned int left = name != NULL;
	long result;

	for (const struct inode *at = inode; at != inode->mount->top; at = at->parent, left++)
		if (!at->parent)
			return -ENOENT;
	result = client_attach(client_of(inode)) ?: walk_some(inode, name, &left, TOP_FID, fid);
	while (!result && left) {
		result = walk_some(inode, name, &left, fid, fid);
		if (result)
			client_clunk(client_of(inode), fid);
	}
	return result;
}

/* Lets go of the fid of a walk, and passes on the result of what it was for. */
static long finish(const struct inode *inode, long result)
{
	client_clunk(client_of(inode), WORK_FID);
	return result;
}

static long get_facts(struct share_client *client, uint32_t fid, struct facts *facts)
{
	long result = client_call(client, P9_GETATTR, "48", fid, GET_BASIC);
	const struct attributes *got = result ? NULL : client_bytes(client, sizeof(*got));

	if (!got)
		return result ?: -EIO;
	*facts = (struct facts){ got->number, got->size,
				 got->modified[0] * NANOSECONDS + got->modified[1],
				 .mode = got->mode };
	return 0;
}

static long find(struct inode *folder, const char *name, struct facts *facts)
{
	return walk_to(folder, name, WORK_FID)
		       ?: finish(folder, get_facts(client_of(folder), WORK_FID, facts));
}

static long list_entry(struct inode *folder, uint64_t *offset)
{
	struct share_client *client = client_of(folder);
	struct facts facts = { 0 };
	char name[NAME_MAX + 1];
	const char *text;
	size_t length;

	client_bytes(client, QID_BEFORE_PATH);
	facts.number = client_number(client, sizeof(uint64_t));
	*offset = client_number(client, sizeof(uint64_t));
	facts.mode = DTTOIF(client_number(client, sizeof(uint8_t)));
	length = client_number(client, sizeof(uint16_t));
	text = client_bytes(client, length);
	if (!text || length > NAME_MAX)
		return -EIO;
	format_string(name, sizeof(name), "%.*s", (int)length, text);
	return !strcmp(name, ".") || !strcmp(name, "..") ? 0 : mount_listed(folder, name, &facts);
}

static long list_open(struct inode *folder)
{
	struct share_client *client = client_of(folder);
	long result = client_call(client, P9_LOPEN, "44", WORK_FID, O_RDONLY | O_DIRECTORY);

	for (uint64_t offset = 0; !result;) {
		result = client_call(client, P9_READDIR, "484", WORK_FID, offset,
				     client_payload(client));
		if (result || !client_number(client, sizeof(uint32_t)))
			break;
		while (!result && client->cursor < client->size)
			result = list_entry(folder, &offset);
	}
	return result;
}

static long list(struct inode *folder)
{
	return walk_to(folder, NULL, WORK_FID) ?: finish(folder, list_open(folder));
}

/* Copies out the reply's bytes, which follow their count. */
static long take_bytes(struct share_client *client, size_t count_size, void *to, size_t most)
{
	size_t size = client_number(client, count_size);
	const void *bytes = client_bytes(client, size);

	if (!bytes || size > most)
		return -EIO;
	memcpy(to, bytes, size);
	return size;
}

static long read_link(struct inode *link, char *target, size_t size)
{
	struct share_client *client = client_of(link);

	return walk_to(link, NULL, WORK_FID)
		       ?: finish(link,
				 client_call(client, P9_READLINK, "4", WORK_FID)
					 ?: take_bytes(client, sizeof(uint16_t), target, size));
}

static long create(struct inode *folder, const char *name, mode_t mode, const char *target)
{
	struct share_client *client = client_of(folder);
	long result = walk_to(folder, NULL, WORK_FID);

	if (result)
		return result;
	if (target)
		result = client_call(client, P9_SYMLINK, "4ss4", WORK_FID, name, target, 0);
	else if (S_ISDIR(mode))
		result = client_call(client, P9_MKDIR, "4s44", WORK_FID, name, mode & ALLPERMS, 0);
	else
		result = client_call(client, P9_LCREATE, "4s444", WORK_FID, name,
				     O_WRONLY | O_CREAT | O_EXCL, mode & ALLPERMS, 0);
	return finish(folder, result);
}

static long remove_file(struct inode *inode)
{
	return walk_to(inode->parent, NULL, WORK_FID)
		       ?: finish(inode,
				 client_call(client_of(inode), P9_UNLINKAT, "4s4", WORK_FID,
					     inode->name, S_ISDIR(inode->mode) ? AT_REMOVEDIR : 0));
}

static long rename_file(struct inode *inode, struct inode *folder, const char *name)
{
	struct share_client *client = client_of(inode);
	long result = walk_to(folder, NULL, SECOND_FID);

	if (result)
		return result;
	result = walk_to(inode->parent, NULL, WORK_FID)
			 ?: finish(inode, client_call(client, P9_RENAMEAT, "4s4s", WORK_FID,
						      inode->name, SECOND_FID, name));
	client_clunk(client, SECOND_FID);
	return result;
}

/* An open file's handle is its session, above its fid. Negative if that session has ended. */
static long fid_of(const struct mounted_file *file)
{
	const struct share_client *client = client_of(file->file.inode);

	if (!client->is_attached || file->handle / MAX_FIDS != client->session)
		return -ESTALE;
	return file->handle % MAX_FIDS;
}

static long set(struct share_client *client, long fid, enum attribute what, uint64_t value)
{
	static const uint32_t bits[] = { [ATTRIBUTE_SIZE] = SET_SIZE,
					 [ATTRIBUTE_MODE] = SET_MODE,
					 [ATTRIBUTE_TIME] = SET_TIME };
	const uint64_t no_time = 0;

	return fid < 0 ? fid
		       : client_call(client, P9_SETATTR, "4444488888", (uint32_t)fid, bits[what],
				     (uint32_t)value, 0, 0, value, no_time, no_time,
				     (uint64_t)(value / NANOSECONDS),
				     (uint64_t)(value % NANOSECONDS));
}

static long change(struct inode *inode, struct mounted_file *file, enum attribute what,
		   uint64_t value)
{
	if (file)
		return set(client_of(inode), fid_of(file), what, value);
	return walk_to(inode, NULL, WORK_FID)
		       ?: finish(inode, set(client_of(inode), WORK_FID, what, value));
}

static long get_space(struct inode *inode, struct statfs *status)
{
	struct share_client *client = client_of(inode);
	long result = client_attach(client) ?: client_call(client, P9_STATFS, "4", TOP_FID);
	const struct space *space = result ? NULL : client_bytes(client, sizeof(*space));

	if (!space)
		return result ?: -EIO;
	status->f_type = V9FS_MAGIC;
	status->f_bsize = space->block_size;
	status->f_blocks = space->blocks;
	status->f_bfree = space->free;
	status->f_bavail = space->available;
	status->f_files = space->files;
	status->f_ffree = space->free_files;
	return 0;
}

static void flip_fid(struct share *share, uint32_t fid)
{
	share->used_fids[fid / WORD_BITS] ^= 1ULL << fid % WORD_BITS;
}

static long open_file(struct mounted_file *file)
{
	struct share *share = share_of(file->file.inode);
	uint32_t fid = FIRST_OPEN_FID;
	long result;

	while (fid < MAX_FIDS && share->used_fids[fid / WORD_BITS] >> fid % WORD_BITS & 1)
		fid++;
	result = fid < MAX_FIDS ? walk_to(file->file.inode, NULL, fid) : -ENFILE;
	if (result)
		return result;
	result = client_call(&share->client, P9_LOPEN, "44", fid,
			     file->file.flags & (O_ACCMODE | O_APPEND));
	if (result)
		client_clunk(&share->client, fid);
	else
		flip_fid(share, fid);
	file->handle = (uint64_t)share->client.session * MAX_FIDS + fid;
	return result;
}

static void close_file(struct mounted_file *file)
{
	if (fid_of(file) >= 0)
		client_clunk(client_of(file->file.inode), fid_of(file));
	flip_fid(share_of(file->file.inode), file->handle % MAX_FIDS);
}

static long describe(struct mounted_file *file, struct facts *facts)
{
	long fid = fid_of(file);

	return fid < 0 ? fid : get_facts(client_of(file->file.inode), fid, facts);
}

static long move_some(struct mounted_file *file, uint64_t offset, void *bytes, uint32_t size,
		      bool writes)
{
	struct share_client *client = client_of(file->file.inode);
	long fid = fid_of(file), result;

	if (fid < 0)
		return fid;
	if (!writes)
		return client_call(client, P9_READ, "484", (uint32_t)fid, offset, size)
			       ?: take_bytes(client, sizeof(uint32_t), bytes, size);
	result = client_call(client, P9_WRITE, "48d", (uint32_t)fid, offset, bytes, size);
	if (result)
		return result;
	result = client_number(client, sizeof(uint32_t));
	return result && result <= size ? result : -EIO;
}

static long move_all(struct mounted_file *file, uint64_t offset, uint8_t *bytes, size_t size,
		     bool writes)
{
	long done = 0, step = 1;

	while (step > 0 && (size_t)done < size) {
		step = move_some(file, offset + done, bytes + done,
				 MIN(size - done, client_payload(client_of(file->file.inode))),
				 writes);
		done += MAX(step, 0);
	}
	return done ?: MIN(step, 0);
}

static long read_file(struct mounted_file *file, uint64_t offset, void *bytes, size_t size)
{
	return move_all(file, offset, bytes, size, false);
}

static long write_file(struct mounted_file *file, uint64_t offset, const void *bytes, size_t size)
{
	return move_all(file, offset, (uint8_t *)bytes, size, true);
}

static long sync_file(struct mounted_file *file)
{
	long fid = fid_of(file);

	return fid < 0 ? fid
		       : client_call(client_of(file->file.inode), P9_FSYNC, "44", (uint32_t)fid, 0);
}

static const struct mount_type share_type = {
	.find = find,
	.list = list,
	.read_link = read_link,
	.create = create,
	.remove = remove_file,
	.rename = rename_file,
	.change = change,
	.space = get_space,
	.open = open_file,
	.close = close_file,
	.describe = describe,
	.read = read_file,
	.write = write_file,
	.sync = sync_file,
};

void share_mount(const char *name)
{
	struct share *share = needed(heap_take(sizeof(*share)));

	share->client.name = name;
	mount_at(&share->mount, &share_type, name);
}
