// SPDX-License-Identifier: BSD-2-Clause
/* What net_open() makes of the environment. Each try is a process, since it works only once. */
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "peers.h"

#define MESSAGE_SIZE 256

/* Returns whether it opened. */
static bool try_open(const char *address, const char *gateway, char message[MESSAGE_SIZE])
{
	int channel[2], status;
	ssize_t part;
	size_t length = 0;

	assert_int_equal(pipe(channel), 0);
	if (!fork()) {
		dup2(channel[1], STDERR_FILENO);
		setenv("CLOISTER_NIC_ADDRESS", address, true);
		setenv("CLOISTER_NIC_GATEWAY", gateway, true);
		_exit(net_open(NULL) ? EXIT_FAILURE : EXIT_SUCCESS);
	}
	close(channel[1]);
	while ((part = read(channel[0], message + length, MESSAGE_SIZE - 1 - length)) > 0)
		length += part;
	message[length] = '\0';
	close(channel[0]);
	wait(&status);
	return status == 0;
}

static void addresses_may_be_written_loosely(UNUSED void **state)
{
	char message[MESSAGE_SIZE];

	assert_true(try_open(" 10.0.0.1/24 , FD00::1/64\r\n", "10.0.0.2,fd00::2 ", message));
	assert_string_equal(message, "");
	assert_true(try_open("fd00::1/64", "", message));
}

static void each_refusal_names_its_cause(UNUSED void **state)
{
	static const char *const cases[][3] = {
		{ "10.0.0.1", "", "\"10.0.0.1\" has no prefix length" },
		{ "10.0.0.1/33", "", "from 1 to 32" },
		{ "10.0.0.1/", "", "from 1 to 32" },
		{ "10.0.0.256/24", "", "is not an IP address" },
		{ "224.0.0.1/24", "", "of one host" },
		{ "10.0.0.1/24,10.0.0.2/24", "", "\"10.0.0.2/24\" is a second IPv4" },
		{ "10.0.0.1/24,DHCP", "", "second IPv4" },
		{ "fd00::1/48", "", "prefix length 64" },
		{ "fd00::1/64 fd00::2/64 fd00::3/64 fd00::4/64", "", "too many" },
		{ "10.0.0.1/24", "router", "CLOISTER_NIC_GATEWAY: \"router\" is not" },
		{ "10.0.0.1/24", "10.0.0.2 10.0.0.3", "second gateway" },
		{ "", "", "no DHCP server answered" },
	};
	char message[MESSAGE_SIZE];

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		if (try_open(cases[i][0], cases[i][1], message) || !strstr(message, cases[i][2]))
			fail_msg("\"%s\" gave: %s", cases[i][0], message);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(addresses_may_be_written_loosely),
		cmocka_unit_test(each_refusal_names_its_cause),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
