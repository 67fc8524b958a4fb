/* SPDX-License-Identifier: GPL-2.0-only */
/* A 9P client for tests. The share is the folder "inside", and "outside" lies beside it. */
#ifndef CLOISTERD_SHARE_CLIENT_H
#define CLOISTERD_SHARE_CLIENT_H

#include "../share/share.h"
#include "fixture.h"

#define MESSAGE_LIMIT (RING_SIZE / 2)
#define TOP	      0 /* the fid of the share */
#define NO_FID	      (~0U)
#define PLAIN_MODE    0644

static struct share share;
static struct server server;
static uint8_t sent[MESSAGE_LIMIT], received[MESSAGE_LIMIT];
static struct cursor reply;
/* What a test does while the client waits for a reply. */
static void (*while_waiting)(void);

static inline void serve_here(void)
{
	serve_all(&server);
}

/* In `format`, w, d and q are numbers of 2, 4 and 8 bytes, s is a text, and D one with a count. */
static inline size_t compose(uint8_t type, const char *format, va_list values)
{
	struct cursor out = { .at = sent + sizeof(struct p9_header), .end = sent + sizeof(sent) };
	struct p9_header header = { .type = type };

	for (; *format; format++) {
		const char *text = strchr("sD", *format) ? va_arg(values, const char *) : NULL;

		if (*format == 'w')
			PUT(&out, uint16_t, va_arg(values, int));
		if (*format == 'd')
			PUT(&out, uint32_t, va_arg(values, int));
		if (*format == 'q')
			PUT(&out, uint64_t, va_arg(values, int));
		if (text && *format == 's')
			put_text(&out, text);
		if (text && *format == 'D') {
			PUT(&out, uint32_t, strlen(text));
			put(&out, text, strlen(text));
		}
	}
	header.size = out.at - sent;
	memcpy(sent, &header, sizeof(header));
	return header.size;
}

/* Sends what `sent` holds. Returns an errno, or 0 with the reply's fields in `reply`. */
static inline int exchange(size_t size)
{
	struct p9_header header = { 0 };

	assert_int_equal(cloister_ring_write(&client, sent, size), size);
	while (!cloister_ring_data(&client, 1))
		while_waiting();
	assert_int_equal(cloister_ring_read(&client, &header, sizeof(header)), sizeof(header));
	assert_in_range(header.size, sizeof(header), MESSAGE_LIMIT);
	size = header.size - sizeof(header);
	assert_int_equal(cloister_ring_read(&client, received, sizeof(received)), size);
	reply = (struct cursor){ .at = received, .end = received + size };
	if (header.type == P9_LERROR + 1)
		return (int)TAKE(&reply, uint32_t);
	assert_int_equal(header.type, sent[offsetof(struct p9_header, type)] + 1);
	return 0;
}

static inline int call(uint8_t type, const char *format, ...)
{
	va_list values;
	size_t size;

	va_start(values, format);
	size = compose(type, format, values);
	va_end(values);
	return exchange(size);
}

#define MUST(result)	       assert_int_equal(result, 0)
#define REFUSED(errno, result) assert_int_equal(result, errno)

static inline int walk(uint32_t from, uint32_t to, const char *name)
{
	return call(P9_WALK, "ddws", from, to, name != NULL, name ?: "");
}

static inline int create(uint32_t folder, uint32_t fid, const char *name, int flags, mode_t mode)
{
	return walk(folder, fid, NULL)
		       ?: call(P9_LCREATE, "dsddd", fid, name, flags, mode, getgid());
}

static inline int set_attributes(uint32_t fid, uint32_t valid, mode_t mode, int size)
{
	return call(P9_SETATTR, "dddddqqqqq", fid, valid, mode, getuid(), getgid(), size, 0, 0, 0,
		    0);
}

static inline void attach(void)
{
	MUST(call(P9_VERSION, "ds", (int)MIB, P9_DIALECT));
	assert_int_equal(TAKE(&reply, uint32_t), MESSAGE_LIMIT);
	MUST(call(P9_ATTACH, "ddssd", TOP, NO_FID, "", "", getuid()));
}

static inline void put_file(const char *path, const char *text)
{
	FILE *file = fopen(path, "w");

	assert_non_null(file);
	fputs(text, file);
	fclose(file);
}

static inline void assert_file(const char *path, const char *text)
{
	char found[LINE_MAX] = "";
	int file = open(path, O_RDONLY);

	assert_return_code(read(file, found, sizeof(found) - 1), 0);
	close(file);
	assert_string_equal(found, text);
}

/* As a new worker, which has none of its forerunner's files. */
static inline void share_resume(void)
{
	for (size_t slot = 0; share.port && slot < MAX_FIDS; slot++)
		if (share.files[slot] >= 0)
			close(share.files[slot]);
	if (share.port)
		close(share.folder);
	port_resume();
	assert_true(share_open(&share, &port, open("inside", O_PATH)));
}

static inline int begin(void **state)
{
	(void)state;
	fixture_begin();
	umask(0);
	mkdir("inside", S_IRWXU);
	mkdir("outside", S_IRWXU);
	put_file("inside/file", "plain");
	put_file("outside/secret", "secret");
	share_resume();
	server = share_server(&share);
	while_waiting = serve_here;
	attach();
	return 0;
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, begin, fixture_end)

#endif
