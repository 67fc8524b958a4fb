// SPDX-License-Identifier: BSD-2-Clause
/* Finds what runs a file, through scripts and the dynamic loader, and maps that. */
#include "files/tree.h"
#include "memory/space.h"
#include "program/program.h"

#define SCRIPT_MAGIC "#!"
#define SCRIPT_LINE  256 /* as on Linux, */
#define MAX_SCRIPTS  4	 /* which run one another */

static long refuse(struct launch *launch, const char *path, const char *flaw, long error)
{
	format_string(launch->flaw, sizeof(launch->flaw), "%s %s", path, flaw);
	return error;
}

static long find_file(struct launch *launch, const char *path, struct inode **inode)
{
	struct place place;
	long result = tree_find(AT_FDCWD, path, true, &place);

	if (result || !S_ISREG(place.inode->mode) || place.inode->open || place.inode->show)
		return refuse(launch, path, "is no file of the cell's", result ?: -EACCES);
	*inode = place.inode;
	return 0;
}

static long read_executable(struct launch *launch, const char *path, struct inode *inode,
			    struct executable *executable)
{
	const char *flaw = executable_read(inode->contents, executable);

	return flaw ? refuse(launch, path, flaw, -ENOEXEC) : 0;
}

/* Puts a word in place of the first `dropped` bytes. */
static bool prepend(struct strings *words, const char *word, size_t dropped)
{
	size_t size = strlen(word) + 1;
	char *text = heap_take(size + words->size - dropped);

	if (!text)
		return false;
	memcpy(text, word, size);
	memcpy(text + size, words->text + dropped, words->size - dropped);
	heap_give(words->text);
	*words = (struct strings){ text, size + words->size - dropped, words->count + !dropped };
	return true;
}

static bool is_blank(char byte)
{
	return byte == ' ' || byte == '\t' || byte == '\r';
}

static char *skip_while(char *text, bool blank)
{
	while (*text && is_blank(*text) == blank)
		text++;
	return text;
}

/* All that follows the interpreter on the line is one argument. `path` becomes the interpreter. */
static long follow_script(struct launch *launch, char *line, char path[PATH_MAX])
{
	char *end = strchr(line, '\n') ?: line + strlen(line), *name, *argument;
	struct strings *words = &launch->words;

	while (is_blank(end[-1]))
		end--;
	*end = 0;
	name = skip_while(line + strlen(SCRIPT_MAGIC), true);
	end = skip_while(name, false);
	argument = skip_while(end, true);
	*end = 0;
	if (!*name)
		return refuse(launch, path, "names no interpreter", -ENOEXEC);
	if (!prepend(words, path, words->count ? strlen(words->text) + 1 : 0) ||
	    (*argument && !prepend(words, argument, 0)) || !prepend(words, name, 0))
		return refuse(launch, path, "needs more memory", -ENOMEM);
	format_string(path, PATH_MAX, "%s", name);
	return 0;
}

static long find_program(struct launch *launch, char path[PATH_MAX])
{
	for (unsigned int scripts = 0; scripts <= MAX_SCRIPTS; scripts++) {
		char line[SCRIPT_LINE] = "";
		long result = find_file(launch, path, &launch->file);

		if (result)
			return result;
		contents_read(launch->file->contents, 0, line, sizeof(line) - 1);
		if (strncmp(line, SCRIPT_MAGIC, strlen(SCRIPT_MAGIC)) != 0)
			return read_executable(launch, path, launch->file, &launch->program);
		result = follow_script(launch, line, path);
		if (result)
			return result;
	}
	return refuse(launch, path, "is reached through too many scripts", -ELOOP);
}

long launch_prepare(struct launch *launch, const char *name)
{
	const Elf64_Phdr *interpreter = &launch->program.interpreter;
	char path[PATH_MAX + 1];
	struct inode *loader;
	long result;

	format_string(path, sizeof(path), "%s", name);
	result = find_program(launch, path);
	if (result || !interpreter->p_type)
		return result;
	contents_read(launch->program.contents, interpreter->p_offset, path, interpreter->p_filesz);
	path[interpreter->p_filesz] = 0;
	return find_file(launch, path, &loader)
		       ?: read_executable(launch, path, loader, &launch->loader);
}

long launch_map(struct launch *launch, struct core_registers *registers)
{
	bool dynamic = launch->loader.contents;
	long result = executable_map(&launch->program, MOVABLE_IMAGE);

	if (!result && dynamic)
		result = executable_map(&launch->loader, MAPPINGS_FROM);
	result = result ?: stack_build(launch);
	if (result < 0)
		return result;
	registers->rip = dynamic ? launch->loader.entry : launch->program.entry;
	registers->rsp = result;
	return 0;
}
