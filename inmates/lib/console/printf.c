// SPDX-License-Identifier: BSD-2-Clause
/* Formats on the caller's stack, so that a bad argument never faults with the console locked. */
#include <cloister/inmate/console.h>
#include <cloister/inmate/start.h>
#include <cloister/inmate/watchdog.h>

/* An inmate that prints also gets exception reports. */
__asm__(".globl exception_set_handler");

struct chunk {
	size_t size;
	char text[CONSOLE_WHOLE_BYTES];
};

static void put_in_chunk(void *context, char byte)
{
	struct chunk *chunk = context;

	if (chunk->size == sizeof(chunk->text)) {
		console_write(chunk->text, chunk->size);
		chunk->size = 0;
	}
	chunk->text[chunk->size++] = byte;
}

static int print(const char *pattern, va_list arguments, const char *ending)
{
	struct chunk chunk;
	int length;

	chunk.size = 0;
	length = vformat(put_in_chunk, &chunk, pattern, arguments);
	while (*ending)
		put_in_chunk(&chunk, *ending++);
	console_write(chunk.text, chunk.size);
	return length;
}

int vprintf(const char *pattern, va_list arguments)
{
	return print(pattern, arguments, "");
}

int printf(const char *pattern, ...)
{
	va_list arguments;
	int length;

	va_start(arguments, pattern);
	length = vprintf(pattern, arguments);
	va_end(arguments);
	return length;
}

void panic(const char *pattern, ...)
{
	struct cloister_crash *crash = cloister_claim_crash(cell_vitals(), CLOISTER_MISHAP_PANIC);
	va_list arguments;

	if (crash) /* within the call, which may be its function's last instruction */
		crash->place = (uintptr_t)__builtin_return_address(0) - 1;

	va_start(arguments, pattern);
	print(pattern, arguments, "\n");
	va_end(arguments);
	exit(PANIC_STATUS);
}
