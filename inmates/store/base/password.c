// SPDX-License-Identifier: GPL-2.0-only
/* Reads a password as an editor saves it. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/password.h"

#define MAX_FILE_SIZE	1024
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct bytes password_read(const char *path)
{
	static char text[MAX_FILE_SIZE + 1];
	FILE *file = fopen(path, "re");
	struct bytes password = bytes_at(text, file ? fread(text, 1, sizeof(text), file) : 0);

	if (!file || ferror(file))
		err(EXIT_FAILURE, "cannot read the password file %s", path);
	fclose(file);
	if (password.length > MAX_FILE_SIZE)
		errx(EXIT_FAILURE, "the password file %s is longer than %d bytes", path,
		     MAX_FILE_SIZE);
	if (memchr(text, '\0', password.length))
		errx(EXIT_FAILURE, "the password file %s is not UTF-8 text", path);
	if (!strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		password = bytes_after(password, strlen(BYTE_ORDER_MARK));
	while (password.length && strchr("\r\n", password.data[password.length - 1]))
		password.length--;
	if (!password.length)
		errx(EXIT_FAILURE, "the password file %s is empty", path);
	if (strcspn(password.data, "\r\n") < password.length)
		errx(EXIT_FAILURE, "the password file %s has more than one line", path);
	if (strchr(" \t", password.data[0]) || strchr(" \t", password.data[password.length - 1]))
		errx(EXIT_FAILURE, "the password in %s starts or ends with a blank", path);
	return password;
}
