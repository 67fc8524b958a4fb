// SPDX-License-Identifier: GPL-2.0-only
/* The log's ring, and the little formatting that it needs. */
#include <stdarg.h>
#include "core/core.h"

#define LOG_SIZE    0x10000
#define SECOND	    1000000000UL
#define MICROSECOND 1000
#define LIMIT_BURST 10 /* lines at once, then one a second */

#define LOG_MAGIC 0x676f6c2d72657473 /* of any build that lays this out in the same way */

/* The loader leaves this section as it finds it, so that the log outlives a warm reset. */
static struct {
	uint64_t magic, written;
	char text[LOG_SIZE];
} ring __attribute__((section(".bss.kept")));
static lock_t log_lock;

static void put(char byte)
{
	ring.text[ring.written % LOG_SIZE] = byte;
	cache_write_back(&ring.text[ring.written++ % LOG_SIZE], 1); /* a reset loses the caches */
}

static void put_text(const char *string)
{
	while (*string)
		put(*string++);
}

static void put_number(uint64_t number, unsigned int base, unsigned int width)
{
	char digits[sizeof("18446744073709551615")];
	unsigned int count = 0;

	do {
		digits[count++] = "0123456789abcdef"[number % base];
		number /= base;
	} while (number);
	for (; width > count; width--)
		put('0');
	while (count)
		put(digits[--count]);
}

void log_line(const char *format, ...)
{
	uint64_t now = arch_nanoseconds();
	va_list arguments;

	va_start(arguments, format);
	lock(&log_lock);
	if (EXCHANGE(ring.magic, LOG_MAGIC) != LOG_MAGIC)
		ring.written = 0;
	put('[');
	put_number(now / SECOND, 10, 0);
	put('.');
	put_number(now % SECOND / MICROSECOND, 10, 6);
	put_text("] ");
	for (; *format; format++) {
		unsigned int width = 0;
		uint64_t number;

		if (*format != '%') {
			put(*format);
			continue;
		}
		while (*++format >= '0' && *format <= '9')
			width = width * 10 + *format - '0';
		if (*format == 's') {
			put_text(va_arg(arguments, const char *));
			continue;
		}
		if (*format == 'l') {
			number = va_arg(arguments, uint64_t);
			format++;
		} else {
			number = va_arg(arguments, unsigned int);
		}
		put_number(number, *format == 'x' ? 16 : 10, width);
	}
	put('\n');
	cache_write_back(&ring, offsetof(typeof(ring), text));
	unlock(&log_lock);
	va_end(arguments);
}

/* CPUs that race here can each get a line, which is still a bound. */
bool log_allows(struct log_limit *limit)
{
	uint64_t now = arch_nanoseconds(), next = MAX(LOAD(limit->next_line_at), now);

	if (next - now >= LIMIT_BURST * SECOND)
		return false;
	STORE(limit->next_line_at, next + SECOND);
	return true;
}

struct range log_extent(void)
{
	uint64_t end = LOAD(ring.written);

	return (struct range){ end - MIN(end, LOG_SIZE), end };
}

/* It takes no lock, so that a CPU which panics with the lock held can still read. */
size_t log_read(uint64_t position, char *to, size_t size)
{
	struct range kept = log_extent();
	size_t count = 0;

	for (; count < size && range_holds(kept, position + count, 1); count++)
		to[count] = ring.text[(position + count) % LOG_SIZE];
	return count;
}
