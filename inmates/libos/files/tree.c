// SPDX-License-Identifier: BSD-2-Clause
/* Inodes, their names, and the walk along a path. */
#include "files/mounts.h"
#include "time/clocks.h"

#define DRAFT_SIZE  128
#define MAX_LINKS   16 /* followed in one path */
#define FOLDER_MODE (S_IFDIR | 0755)
#define TEXT_MODE   (S_IFREG | 0444)
#define LINK_MODE   (S_IFLNK | 0777)

struct inode *tree_root;

static uint64_t next_number = 2; /* rises; 0 and 1 are the positions of "." and ".." */

struct inode *inode_create(mode_t mode, bool large)
{
	struct inode *inode = heap_take(sizeof(*inode));

	if (!inode)
		return NULL;
	*inode = (struct inode){ .references = 1,
				 .mode = mode,
				 .number = next_number++,
				 .modified = node_epoch() + node_time(),
				 .large = large,
				 .contents = S_ISREG(mode) ? contents_create(large) : NULL };
	list_init(&inode->children);
	if (S_ISREG(mode) && !inode->contents) {
		heap_give(inode);
		return NULL;
	}
	return inode;
}

void inode_release(struct inode *inode)
{
	if (!inode || --inode->references)
		return;
	if (inode->handle)
		inode->mount->type->release(inode);
	contents_release(inode->contents);
	heap_give(inode->target);
	heap_give(inode->name);
	heap_give(inode);
}

/* Before there is a process, the whole tree's. */
static struct inode *own_root(void)
{
	return current_process ? current_process->inherited.root : tree_root;
}

static char *copy_text(const char *text, size_t size)
{
	char *copy = heap_take(size + 1);

	return copy ? memcpy(copy, text, size) : NULL;
}

void tree_remove(struct inode *inode)
{
	list_remove(&inode->sibling);
	inode->parent = NULL;
	inode_release(inode);
}

bool tree_rename(struct inode *inode, const struct place *place)
{
	char *name = copy_text(place->name, strlen(place->name));
	bool is_new = !inode->parent;

	if (!name)
		return false;
	if (place->inode) {
		inode_announce(place->inode, IN_DELETE_SELF);
		tree_remove(place->inode);
	}
	if (!is_new)
		inode_announce(inode, IN_MOVED_FROM);
	list_remove(&inode->sibling);
	heap_give(inode->name);
	inode->name = name;
	inode->parent = place->folder;
	inode->position = next_number++;
	list_add_before(&place->folder->children, &inode->sibling);
	inode_announce(inode, is_new ? IN_CREATE : IN_MOVED_TO);
	return true;
}

struct inode *tree_create(const struct place *place, mode_t mode)
{
	struct inode *inode = inode_create(mode, place->folder->large);

	if (inode && tree_rename(inode, place))
		return inode;
	inode_release(inode);
	return NULL;
}

struct inode *tree_create_link(const struct place *place, const char *target, size_t size)
{
	char *copy = copy_text(target, size);
	struct inode *link = copy ? tree_create(place, LINK_MODE) : NULL;

	if (link)
		link->target = copy;
	else
		heap_give(copy);
	return link;
}

static struct inode *child_of(struct inode *folder, const char *name)
{
	if (!strcmp(name, "."))
		return folder;
	if (!strcmp(name, ".."))
		return folder == own_root() ? folder : folder->parent;
	for_each_item(child, &folder->children, struct inode, sibling)
		if (!strcmp(child->name, name))
			return child;
	return NULL;
}

/* Takes one name off the path, and looks for it in `place->inode`. */
static long step(const char **path, struct place *place)
{
	size_t length = 0;
	long result = 0;

	place->folder = NULL;
	if (!S_ISDIR(place->inode->mode))
		return -ENOTDIR;
	if (!place->inode->parent)
		return -ENOENT;
	for (; **path && **path != '/'; ++*path) {
		if (length == NAME_MAX)
			return -ENAMETOOLONG;
		place->name[length++] = **path;
	}
	place->name[length] = 0;
	for (place->must_be_folder = **path; **path == '/';)
		++*path;
	if (place->inode->mount && strcmp(place->name, ".") != 0 && strcmp(place->name, "..") != 0)
		result = mount_look_up(place->inode, place->name);
	if (result && result != -ENOENT)
		return result;
	place->folder = place->inode;
	place->inode = child_of(place->folder, place->name);
	if (place->inode && place->inode->aim)
		place->inode->aim(place->inode);
	return place->inode ? 0 : -ENOENT;
}

struct walk {
	bool makes_folders;
	unsigned int links;
};

static long walk(struct inode *start, const char *path, bool follow, struct place *place,
		 struct walk *state)
{
	long result = *path ? 0 : -ENOENT;

	*place = (struct place){ .inode = *path == '/' ? own_root() : start, .name = "." };
	while (*path == '/')
		path++;
	while (!result && *path) {
		bool must_be_folder;

		result = step(&path, place);
		must_be_folder = place->must_be_folder;
		if (result == -ENOENT && *path && place->folder && state->makes_folders) {
			place->inode = needed(tree_create(place, FOLDER_MODE));
			result = 0;
		}
		if (!result && S_ISLNK(place->inode->mode) && (follow || must_be_folder))
			result = ++state->links > MAX_LINKS
					 ? -ELOOP
					 : walk(place->folder, place->inode->target, true, place,
						state);
		if (!result && must_be_folder && !S_ISDIR(place->inode->mode))
			result = -ENOTDIR;
	}
	if (result)
		place->inode = NULL;
	if (result && (*path || result != -ENOENT))
		place->folder = NULL;
	return result;
}

long tree_find(int base, const char *path, bool follow, struct place *place)
{
	struct inode *start = current_process ? current_process->inherited.folder : tree_root;

	*place = (struct place){ 0 };
	if (strnlen(path, PATH_MAX) == PATH_MAX)
		return -ENAMETOOLONG;
	if (*path != '/' && base != AT_FDCWD) {
		if (!file_of(base))
			return -EBADF;
		start = file_of(base)->inode;
	}
	return start ? walk(start, path, follow, place, &(struct walk){ 0 }) : -ENOTDIR;
}

long inode_path(const struct inode *inode, char room[PATH_MAX])
{
	char *start = room + PATH_MAX - 1;

	*start = 0;
	for (const struct inode *at = inode; at != at->parent && at != own_root();
	     at = at->parent) {
		size_t length = at->parent ? strlen(at->name) : 0;

		if (!at->parent)
			return -ENOENT;
		if (length >= (size_t)(start - room))
			return -ENAMETOOLONG;
		start = memcpy(start - length, at->name, length);
		*--start = '/';
	}
	if (!*start)
		*--start = '/';
	return room + PATH_MAX - start;
}

/* Returns what is there if that is a folder, which is never replaced. */
static struct inode *make_way(const char *path, struct place *place)
{
	long result = walk(tree_root, *path ? path : ".", false, place,
			   &(struct walk){ .makes_folders = true });

	if (result && !place->folder)
		give_up("cannot make the file %s (error %ld)", path, -result);
	return place->inode && S_ISDIR(place->inode->mode) ? place->inode : NULL;
}

struct inode *tree_add(mode_t mode, const char *pattern, ...)
{
	char path[PATH_MAX];
	struct place place;
	va_list arguments;

	va_start(arguments, pattern);
	vformat_string(path, sizeof(path), pattern, arguments);
	va_end(arguments);
	if (!make_way(path, &place))
		return needed(tree_create(&place, mode));
	if (!S_ISDIR(mode))
		give_up("%s cannot be both a folder and a file", path);
	return place.inode;
}

void tree_add_original(const char *path, uint32_t mode, struct bytes data, uint32_t modified)
{
	struct place place;

	if (S_ISLNK(mode) && !make_way(path, &place)) {
		needed(tree_create_link(&place, (const char *)data.start, data.size));
	} else if (S_ISDIR(mode)) { /* a link to a folder will do, as /lib often is */
		if (tree_find(AT_FDCWD, path, true, &place) || !S_ISDIR(place.inode->mode))
			tree_add(mode, "%s", path);
	} else if (S_ISREG(mode)) {
		struct inode *inode = tree_add(mode, "%s", path);

		inode->contents->original = data.start;
		inode->contents->size = inode->contents->original_size = data.size;
		inode->modified = modified * NANOSECONDS ?: inode->modified;
	}
}

void tree_add_link(const char *path, const char *target)
{
	tree_add_original(path, LINK_MODE,
			  (struct bytes){ (const uint8_t *)target, strlen(target) }, 0);
}

struct contents *tree_add_text(const char *folder, const char *name)
{
	return tree_add(TEXT_MODE, "%s/%s", folder, name)->contents;
}

struct draft {
	struct contents *text;
	size_t size;
	char bytes[DRAFT_SIZE];
};

static void append_draft(struct draft *draft)
{
	contents_write(draft->text, draft->text->size, draft->bytes, draft->size);
	draft->size = 0;
}

static void append_byte(void *context, char byte)
{
	struct draft *draft = context;

	draft->bytes[draft->size++] = byte;
	if (draft->size == DRAFT_SIZE)
		append_draft(draft);
}

void text_append(struct contents *text, const char *pattern, ...)
{
	struct draft draft = { .text = text };
	va_list arguments;

	va_start(arguments, pattern);
	vformat(append_byte, &draft, pattern, arguments);
	va_end(arguments);
	append_draft(&draft);
}

void tree_init(void)
{
	tree_root = needed(inode_create(FOLDER_MODE, false));
	tree_root->parent = tree_root;
	tree_add(S_IFDIR | S_ISVTX | ACCESSPERMS, "/tmp");
	tree_add(S_IFDIR | S_ISVTX | ACCESSPERMS, "/dev/shm");
	tree_add(S_IFDIR | S_ISVTX | ACCESSPERMS, "/var/tmp");
	tree_add(FOLDER_MODE, "/var/log");
	tree_add(FOLDER_MODE, "/run");
	tree_add_link("/var/run", "/run");
	tree_add(FOLDER_MODE, HUGE_PAGE_FOLDER)->large = true;
}
