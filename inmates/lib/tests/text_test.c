// SPDX-License-Identifier: GPL-2.0-only
/* The library's formatting and string functions, against the C library's on seeded random input. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <cmocka.h>
#include <cloister/inmate/text.h>

/* The build gives the functions under test this prefix. */
#define UNDER_TEST(name) extern __typeof__(name) inmate_##name
UNDER_TEST(memchr);
UNDER_TEST(memcmp);
UNDER_TEST(memmove);
UNDER_TEST(memset);
UNDER_TEST(strchr);
UNDER_TEST(strcmp);
UNDER_TEST(strncmp);
UNDER_TEST(strrchr);
UNDER_TEST(strtoul);

enum {
	ROUNDS = 50000,
	TEXT_SIZE = 48
};

#define PICK(array) ((array)[random() % (sizeof(array) / sizeof((array)[0]))])

#define assert_formats_alike(size, pattern, ...)                                     \
	do {                                                                         \
		char ours[TEXT_SIZE] = "untouched", theirs[TEXT_SIZE] = "untouched"; \
		assert_int_equal(format_string(ours, size, pattern, __VA_ARGS__),    \
				 snprintf(theirs, size, pattern, __VA_ARGS__));      \
		assert_string_equal(ours, theirs);                                   \
	} while (0)

static void random_text(char *text, const char *alphabet)
{
	size_t length = random() % (1 + random() % TEXT_SIZE);

	memset(text, 0, TEXT_SIZE);
	for (size_t i = 0; i < length; i++)
		text[i] = alphabet[random() % strlen(alphabet)];
}

static int sign(int value)
{
	return (value > 0) - (value < 0);
}

static void integers_format_as_in_c(void **state)
{
	static const char *const flags[] = { "", "", "-", "0", "#", "+", " " };
	static const char *const widths[] = { "", "1", "7", "25" };
	static const char *const precisions[] = { "", "", ".", ".0", ".5", ".24" };
	static const char *const sizes[] = { "", "h", "hh", "l", "ll", "z" };
	static const char conversions[] = { 'd', 'i', 'o', 'u', 'x', 'X' };

	(void)state;
	for (int round = 0; round < ROUNDS; round++) {
		uint64_t noise = (uint64_t)random() << 33 ^ random();
		uint64_t values[] = { 0, -1, 1ULL << random() % 64, noise >> random() % 64 };
		uint64_t value = PICK(values);
		size_t size = random() % TEXT_SIZE;
		char pattern[TEXT_SIZE];

		snprintf(pattern, sizeof(pattern), "<%%%s%s%s%s%s%c>", PICK(flags), PICK(flags),
			 PICK(widths), PICK(precisions), PICK(sizes), PICK(conversions));
		assert_formats_alike(size, pattern, value);
	}
}

static void text_formats_as_in_c(void **state)
{
	const char unterminated[] = { 'a', 'b' };

	(void)state;
	assert_formats_alike(TEXT_SIZE, "%s|%5s|%-5s|%.1s|%3c|%%", "a", "b", "c", "de", 'f');
	assert_formats_alike(TEXT_SIZE, "%*d|%*d|%.*d|%.*s", 4, 1, -4, 2, -1, 0, 2, unterminated);
	assert_formats_alike(TEXT_SIZE, "%p", (void *)state);
}

static void unknown_conversions_stay_as_written(void **state)
{
	static const char *const patterns[] = { "%", "a%-5", "%5y %l" };
	char text[TEXT_SIZE];

	(void)state;
	for (size_t i = 0; i < sizeof(patterns) / sizeof(patterns[0]); i++) {
		format_string(text, sizeof(text), patterns[i], 0);
		assert_string_equal(text, patterns[i]);
	}
}

static void numbers_parse_as_in_c(void **state)
{
	static const char *const alphabets[] = { "0019fxX -+z", "0123456789", "0f" };
	static const int bases[] = { 0, 8, 10, 16, 36 };

	(void)state;
	for (int round = 0; round < ROUNDS; round++) {
		char text[TEXT_SIZE], *our_end, *their_end;
		int base = PICK(bases);

		random_text(text, PICK(alphabets));
		assert_int_equal(inmate_strtoul(text, &our_end, base),
				 strtoul(text, &their_end, base));
		assert_ptr_equal(our_end, their_end);
	}
}

static void strings_compare_and_search_as_in_c(void **state)
{
	static const char bytes[] = "ab\xff";

	(void)state;
	for (int round = 0; round < ROUNDS; round++) {
		char a[TEXT_SIZE], b[TEXT_SIZE], byte = PICK(bytes);
		size_t size = random() % TEXT_SIZE;

		random_text(a, bytes);
		random_text(b, bytes);
		assert_int_equal(sign(inmate_strcmp(a, b)), sign(strcmp(a, b)));
		assert_int_equal(sign(inmate_strncmp(a, b, size)), sign(strncmp(a, b, size)));
		assert_int_equal(sign(inmate_memcmp(a, b, size)), sign(memcmp(a, b, size)));
		assert_ptr_equal(inmate_strchr(a, byte), strchr(a, byte));
		assert_ptr_equal(inmate_strrchr(a, byte), strrchr(a, byte));
		assert_ptr_equal(inmate_memchr(a, byte, size), memchr(a, byte, size));
	}
}

static void memory_moves_and_fills_as_in_c(void **state)
{
	(void)state;
	for (int round = 0; round < ROUNDS; round++) {
		size_t to = random() % (TEXT_SIZE / 2), from = random() % (TEXT_SIZE / 2);
		size_t size = random() % (TEXT_SIZE / 2);
		char ours[TEXT_SIZE], theirs[TEXT_SIZE];

		random_text(ours, "abcdefgh");
		memcpy(theirs, ours, TEXT_SIZE);
		assert_ptr_equal(inmate_memmove(ours + to, ours + from, size), ours + to);
		memmove(theirs + to, theirs + from, size);
		assert_memory_equal(ours, theirs, TEXT_SIZE);
		assert_ptr_equal(inmate_memset(ours + from, round, to), ours + from);
		memset(theirs + from, round, to);
		assert_memory_equal(ours, theirs, TEXT_SIZE);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(integers_format_as_in_c),
		cmocka_unit_test(text_formats_as_in_c),
		cmocka_unit_test(unknown_conversions_stay_as_written),
		cmocka_unit_test(numbers_parse_as_in_c),
		cmocka_unit_test(strings_compare_and_search_as_in_c),
		cmocka_unit_test(memory_moves_and_fills_as_in_c),
	};

	srandom(1);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
