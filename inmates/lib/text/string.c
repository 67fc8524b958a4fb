// SPDX-License-Identifier: BSD-2-Clause
/* The part of <string.h> that the compiler, libfdt and most inmates need. */
#include <stdint.h>
#include <cloister/inmate/text.h>

void *memset(void *to, int byte, size_t size)
{
	void *next = to;

	__asm__ volatile("rep stosb" : "+D"(next), "+c"(size) : "a"(byte) : "memory");
	return to;
}

static void *copy_upwards(void *to, const void *from, size_t size)
{
	void *next = to;

	__asm__ volatile("rep movsb" : "+D"(next), "+S"(from), "+c"(size) : : "memory");
	return to;
}

void *memcpy(void *to, const void *from, size_t size)
{
	return copy_upwards(to, from, size);
}

void *memmove(void *to, const void *from, size_t size)
{
	if ((uintptr_t)to - (uintptr_t)from >= size)
		return copy_upwards(to, from, size);
	while (size--)
		((char *)to)[size] = ((const char *)from)[size];
	return to;
}

int memcmp(const void *left, const void *right, size_t size)
{
	const unsigned char *a = left, *b = right;

	for (size_t i = 0; i < size; i++)
		if (a[i] != b[i])
			return a[i] - b[i];
	return 0;
}

void *memchr(const void *memory, int byte, size_t size)
{
	for (const unsigned char *next = memory; size--; next++)
		if (*next == (unsigned char)byte)
			return (void *)next;
	return NULL;
}

size_t strnlen(const char *text, size_t limit)
{
	size_t length = 0;

	while (length < limit && text[length])
		length++;
	return length;
}

size_t strlen(const char *text)
{
	return strnlen(text, PTRDIFF_MAX);
}

int strncmp(const char *left, const char *right, size_t limit)
{
	for (size_t i = 0; i < limit && (left[i] || right[i]); i++)
		if (left[i] != right[i])
			return (unsigned char)left[i] - (unsigned char)right[i];
	return 0;
}

int strcmp(const char *left, const char *right)
{
	return strncmp(left, right, PTRDIFF_MAX);
}

char *strchr(const char *text, int byte)
{
	return memchr(text, byte, strlen(text) + 1);
}

char *strrchr(const char *text, int byte)
{
	for (size_t i = strlen(text) + 1; i--;)
		if (text[i] == (char)byte)
			return (char *)&text[i];
	return NULL;
}
