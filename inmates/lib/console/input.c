// SPDX-License-Identifier: BSD-2-Clause
/* Console input, from the emulated 16550. */
#include <cloister/platform.h>
#include <cloister/inmate/console.h>
#include <cloister/inmate/x86.h>

enum {
	UART_RBR = 0,
	UART_LSR = 5,
	UART_LSR_DATA_READY = 1
};

int console_poll(void)
{
	if (!(port_read8(CLOISTER_UART_PORT + UART_LSR) & UART_LSR_DATA_READY))
		return -1;
	return port_read8(CLOISTER_UART_PORT + UART_RBR);
}
