// SPDX-License-Identifier: BSD-2-Clause
/* Keeps the inodes below a mount in step with it. */
#include <libfdt.h>

#include "files/mounts.h"

#define TOP_MODE     (S_IFDIR | 0755)
#define FIRST_DEVICE 2
/* More than one call can find stale while it still points at them. */
#define KEPT_STALE 64

static void drop_children(struct inode *top)
{
	for (struct inode *at = top; !list_is_empty(&top->children) || at != top;) {
		struct inode *folder = at->parent;

		if (list_is_empty(&at->children)) {
			tree_remove(at);
			at = folder;
		} else {
			at = OWNER_OF(at->children.next, struct inode, sibling);
		}
	}
}

/* For one that has gone behind the program's back. */
static void drop_stale(struct inode *inode)
{
	static struct inode *kept[KEPT_STALE];
	static unsigned int next;

	if (kept[next])
		drop_children(kept[next]);
	inode_release(kept[next]);
	kept[next] = inode;
	next = (next + 1) % KEPT_STALE;
	inode->references++;
	tree_remove(inode);
}

static struct inode *cached(struct inode *folder, const char *name)
{
	for_each_item(child, &folder->children, struct inode, sibling)
		if (!strcmp(child->name, name))
			return child;
	return NULL;
}

static void take_facts(struct inode *inode, const struct facts *facts)
{
	inode->mode = facts->mode;
	inode->modified = facts->modified;
	if (inode->contents)
		inode->contents->size = facts->size;
}

static long read_link(struct inode *link)
{
	char *target = heap_take(PATH_MAX);
	long size = target ? link->mount->type->read_link(link, target, PATH_MAX - 1) : -ENOMEM;

	link->target = size < 0 ? NULL : heap_take(size + 1);
	if (link->target)
		memcpy(link->target, target, size);
	heap_give(target);
	return link->target ? 0 : size < 0 ? size : -ENOMEM;
}

/* A symbolic link has no target until it is looked up. */
static struct inode *add(struct inode *folder, const char *name, const struct facts *facts)
{
	struct place place = { .folder = folder };
	struct inode *inode;

	format_string(place.name, sizeof(place.name), "%s", name);
	inode = tree_create(&place, facts->mode);
	if (!inode)
		return NULL;
	inode->mount = folder->mount;
	inode->number = facts->number;
	inode->handle = facts->handle;
	inode->open = facts->open;
	inode->listed = true;
	take_facts(inode, facts);
	if (inode->mount->type->hold)
		inode->mount->type->hold(inode);
	return inode;
}

/* A symbolic link that was made anew may have the old one's number. */
static bool is_same(const struct inode *inode, const struct facts *facts)
{
	return inode->number == facts->number && !((inode->mode ^ facts->mode) & S_IFMT) &&
	       (!inode->target || inode->modified == facts->modified);
}

long mount_look_up(struct inode *folder, const char *name)
{
	struct facts facts = { 0 };
	long result = folder->mount->type->find(folder, name, &facts);
	struct inode *inode = cached(folder, name);

	if (inode && (result ? result == -ENOENT : !is_same(inode, &facts))) {
		drop_stale(inode);
		inode = NULL;
	}
	if (result)
		return result;
	inode = inode ?: add(folder, name, &facts);
	if (!inode)
		return -ENOMEM;
	take_facts(inode, &facts);
	return S_ISLNK(inode->mode) && !inode->target ? read_link(inode) : 0;
}

long mount_listed(struct inode *folder, const char *name, const struct facts *facts)
{
	struct inode *inode = cached(folder, name);

	if (inode && inode->number == facts->number) {
		inode->listed = true;
		return 0;
	}
	if (inode)
		drop_stale(inode);
	return add(folder, name, facts) ? 0 : -ENOMEM;
}

long mount_list(struct inode *folder)
{
	long result;

	for_each_item(child, &folder->children, struct inode, sibling)
		child->listed = false;
	result = folder->mount->type->list(folder);
	for_each_item(child, &folder->children, struct inode, sibling)
		if (!result && !child->listed)
			drop_stale(child);
	return result;
}

long mount_create(struct place *place, mode_t mode, const char *target)
{
	const struct mount_type *type = place->folder->mount->type;
	long result =
		type->create ? type->create(place->folder, place->name, mode, target) : -EPERM;

	result = result ?: mount_look_up(place->folder, place->name);
	place->inode = cached(place->folder, place->name);
	return result;
}

static long check_movable(const struct inode *inode)
{
	if (inode == inode->mount->top)
		return -EBUSY;
	if (!inode->parent)
		return -ENOENT;
	return inode->mount->type->create ? 0 : -EPERM;
}

long mount_remove(struct inode *inode)
{
	long result = check_movable(inode) ?: inode->mount->type->remove(inode);

	if (!result) {
		drop_children(inode);
		tree_remove(inode);
	}
	return result;
}

long mount_rename(struct inode *inode, const struct place *place)
{
	long result;

	if (inode->mount != place->folder->mount)
		return inode->mount && inode == inode->mount->top ? -EBUSY : -EXDEV;
	if (place->inode && place->inode->mount != inode->mount)
		return -EBUSY;
	result = check_movable(inode)
			 ?: inode->mount->type->rename(inode, place->folder, place->name);
	if (!result && place->inode)
		drop_children(place->inode);
	if (!result)
		tree_rename(inode, place); /* if that fails, the next look-up mends it */
	return result;
}

long mount_change(struct inode *inode, struct file *file, enum attribute what, uint64_t value)
{
	const struct mount_type *type = inode->mount->type;
	struct mounted_file *open = file && file_is_mounted(file) ? (void *)file : NULL;
	long result = type->change ? type->change(inode, open, what, value) : -EPERM;

	if (!result && what == ATTRIBUTE_SIZE)
		inode->contents->size = value;
	else if (!result && what == ATTRIBUTE_MODE)
		inode->mode = (inode->mode & S_IFMT) | value;
	return result;
}

long mount_space(struct inode *inode, struct statfs *status)
{
	struct statfs found = { .f_bsize = FRAME_SIZE, .f_namelen = NAME_MAX };
	long result = inode->mount->type->space ? inode->mount->type->space(inode, &found) : 0;

	found.f_frsize = found.f_bsize;
	*status = found;
	return result;
}

long mount_describe(struct file *file)
{
	struct facts facts = { 0 };
	const struct mount_type *type = file->inode->mount->type;
	long result = type->describe ? type->describe((struct mounted_file *)file, &facts) : 0;

	if (!result && facts.mode)
		take_facts(file->inode, &facts);
	return result;
}

void mount_at(struct mount *mount, const struct mount_type *type, const char *path)
{
	static unsigned int count;

	*mount = (struct mount){ type, tree_add(TOP_MODE, "%s", path), FIRST_DEVICE + count++ };
	mount->top->mount = mount;
}

/* What the initrd has in such a folder stays, and nothing is mounted on it. */
static bool is_free(const char *name)
{
	struct place place;

	if (tree_find(AT_FDCWD, name, false, &place) ||
	    (S_ISDIR(place.inode->mode) && list_is_empty(&place.inode->children)))
		return true;
	report("the program has files of its own at /%s, so nothing is mounted there", name);
	return false;
}

void mounts_init(const void *config)
{
	bool has_storage = false;
	int node;

	fdt_for_each_subnode(node, config, 0) {
		const char *name = fdt_get_name(config, node, NULL);

		has_storage |= !strncmp(name, "storage", strlen("storage"));
		if (!strncmp(name, "share", strlen("share")) && is_free(name))
			share_mount(name);
	}
	if (has_storage && is_free("storage"))
		storage_mount();
	link_files_mount();
}
