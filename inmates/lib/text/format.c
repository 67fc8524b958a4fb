// SPDX-License-Identifier: BSD-2-Clause
/* printf's formatting, for integers and strings. It keeps no state, so any context may call it. */
#include <stdbool.h>
#include <stdint.h>
#include <cloister/inmate/text.h>

enum {
	OCTAL = 8,
	DECIMAL = 10,
	HEXADECIMAL = 16,
	MAX_DIGITS = 22,
	NO_PRECISION = -1
};

struct output {
	format_sink *sink;
	void *context;
	int length;
};

/* What stands between a % and its conversion. */
struct field {
	bool left, zeroes, alternate, plus, space;
	int width, precision;
	unsigned int bits; /* of an integer */
};

struct buffer {
	char *next;
	size_t room;
};

static void put_text(struct output *output, const char *text, int length)
{
	for (int i = 0; i < length; i++)
		output->sink(output->context, text[i]);
	output->length += length;
}

static void put_repeated(struct output *output, char byte, int count)
{
	for (int i = 0; i < count; i++)
		put_text(output, &byte, 1);
}

static void put_field(struct output *output, const struct field *field, const char *prefix,
		      int zeroes, const char *text, int length)
{
	int prefix_length = (int)strlen(prefix);
	int padding = field->width - prefix_length - zeroes - length;

	put_repeated(output, ' ', field->left ? 0 : padding);
	put_text(output, prefix, prefix_length);
	put_repeated(output, '0', zeroes);
	put_text(output, text, length);
	put_repeated(output, ' ', field->left ? padding : 0);
}

static void put_number(struct output *output, const struct field *field, const char *prefix,
		       uint64_t value, unsigned int base, bool capitals)
{
	const char *symbols = capitals ? "0123456789ABCDEF" : "0123456789abcdef";
	int least = field->precision < 0 ? 1 : field->precision;
	char digits[MAX_DIGITS];
	int length = 0;

	for (; value; value /= base)
		digits[MAX_DIGITS - ++length] = symbols[value % base];
	if (field->zeroes && !field->left && field->precision < 0 &&
	    field->width - (int)strlen(prefix) > least)
		least = field->width - (int)strlen(prefix);
	if (base == OCTAL && field->alternate && least <= length)
		least = length + 1;
	put_field(output, field, prefix, least > length ? least - length : 0,
		  &digits[MAX_DIGITS - length], length);
}

static uint64_t take_unsigned(const struct field *field, va_list *arguments)
{
	if (field->bits == 64)
		return va_arg(*arguments, uint64_t);
	return va_arg(*arguments, unsigned int) & ((1ULL << field->bits) - 1);
}

static void put_signed(struct output *output, const struct field *field, uint64_t value)
{
	uint64_t sign = 1ULL << (field->bits - 1);
	const char *prefix = field->space ? " " : "";

	if (value & sign)
		put_number(output, field, "-", 2 * sign - value, DECIMAL, false);
	else
		put_number(output, field, field->plus ? "+" : prefix, value, DECIMAL, false);
}

static void put_hexadecimal(struct output *output, const struct field *field, uint64_t value,
			    bool capitals)
{
	const char *prefix = capitals ? "0X" : "0x";

	put_number(output, field, field->alternate && value ? prefix : "", value, HEXADECIMAL,
		   capitals);
}

static void put_string(struct output *output, const struct field *field, const char *text)
{
	if (!text)
		text = "(null)";
	put_field(output, field, "", 0, text,
		  (int)(field->precision < 0 ? strlen(text) : strnlen(text, field->precision)));
}

/* Returns false if there is no such conversion. */
static bool convert(struct output *output, const struct field *field, char conversion,
		    va_list *arguments)
{
	switch (conversion) {
	case '%':
		put_text(output, "%", 1);
		return true;
	case 'c':
		put_field(output, field, "", 0, &(char){ (char)va_arg(*arguments, int) }, 1);
		return true;
	case 's':
		put_string(output, field, va_arg(*arguments, const char *));
		return true;
	case 'd':
	case 'i':
		put_signed(output, field, take_unsigned(field, arguments));
		return true;
	case 'o':
	case 'u':
		put_number(output, field, "", take_unsigned(field, arguments),
			   conversion == 'o' ? OCTAL : DECIMAL, false);
		return true;
	case 'x':
	case 'X':
		put_hexadecimal(output, field, take_unsigned(field, arguments), conversion == 'X');
		return true;
	case 'p':
		put_number(output, field, "0x", (uintptr_t)va_arg(*arguments, void *), HEXADECIMAL,
			   false);
		return true;
	default:
		return false;
	}
}

static bool accept(const char **pattern, char byte)
{
	if (**pattern != byte)
		return false;
	++*pattern;
	return true;
}

static int parse_count(const char **pattern, va_list *arguments)
{
	int count = 0;

	if (accept(pattern, '*'))
		return va_arg(*arguments, int);
	for (; **pattern >= '0' && **pattern <= '9'; ++*pattern)
		count = count * DECIMAL + (**pattern - '0');
	return count;
}

static unsigned int parse_bits(const char **pattern)
{
	if (accept(pattern, 'h'))
		return accept(pattern, 'h') ? 8 : 16;
	if (accept(pattern, 'l')) {
		accept(pattern, 'l');
		return 64;
	}
	return accept(pattern, 'z') || accept(pattern, 't') || accept(pattern, 'j') ? 64 : 32;
}

static struct field parse_field(const char **pattern, va_list *arguments)
{
	struct field field = { 0 };

	for (; **pattern && strchr("-0#+ ", **pattern); ++*pattern) {
		field.left |= **pattern == '-';
		field.zeroes |= **pattern == '0';
		field.alternate |= **pattern == '#';
		field.plus |= **pattern == '+';
		field.space |= **pattern == ' ';
	}
	field.width = parse_count(pattern, arguments);
	if (field.width < 0) {
		field.left = true;
		field.width = -field.width;
	}
	field.precision = accept(pattern, '.') ? parse_count(pattern, arguments) : NO_PRECISION;
	field.bits = parse_bits(pattern);
	return field;
}

int vformat(format_sink *sink, void *context, const char *pattern, va_list arguments)
{
	struct output output = { sink, context, 0 };
	va_list rest;

	va_copy(rest, arguments);
	while (*pattern) {
		const char *start = pattern;

		if (*pattern++ == '%') {
			struct field field = parse_field(&pattern, &rest);

			if (convert(&output, &field, *pattern, &rest)) {
				pattern++;
				continue;
			}
		}
		put_text(&output, start, (int)(pattern - start));
	}
	va_end(rest);
	return output.length;
}

static void put_in_buffer(void *context, char byte)
{
	struct buffer *buffer = context;

	if (buffer->room > 1) {
		*buffer->next++ = byte;
		buffer->room--;
	}
}

int vformat_string(char *buffer, size_t size, const char *pattern, va_list arguments)
{
	struct buffer rest = { buffer, size };
	int length = vformat(put_in_buffer, &rest, pattern, arguments);

	if (size)
		buffer[size - rest.room] = '\0';
	return length;
}

int format_string(char *buffer, size_t size, const char *pattern, ...)
{
	va_list arguments;
	int length;

	va_start(arguments, pattern);
	length = vformat_string(buffer, size, pattern, arguments);
	va_end(arguments);
	return length;
}
