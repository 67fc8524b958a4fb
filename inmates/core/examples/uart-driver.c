// SPDX-License-Identifier: BSD-2-Clause
/*
 * Drives the cell's 16550 by interrupts, in loopback mode. One thread sends, and another sleeps
 * until the interrupt and reads. The line is edge-triggered, so one lost interrupt would stop both.
 */
#include <linux/serial_reg.h>
#include "example.h"

static uint32_t interrupts, received;

static uint8_t uart_read(unsigned int reg)
{
	uint32_t value;

	must(core_io_read(CORE_CALL_PORT, CAP_PORTS, CLOISTER_UART_PORT + reg, 1, &value),
	     "cannot read");
	return value;
}

static void uart_write(unsigned int reg, uint8_t value)
{
	must(core_io_write(CORE_CALL_PORT, CAP_PORTS, CLOISTER_UART_PORT + reg, 1, value),
	     "cannot write");
}

static void send_bytes(void *unused)
{
	(void)unused;
	for (uint32_t sent = 0;; sent++) {
		uart_write(UART_TX, sent);
		while (__atomic_load_n(&received, __ATOMIC_ACQUIRE) == sent)
			core_wait(&received, sent, CORE_FOREVER);
		sleep_until(clock_now() + REST_NS);
	}
}

int main(int count, char **arguments)
{
	uint64_t next_report = 0;
	cap_t sender;

	(void)count, (void)arguments;
	if (core_identify(CAP_UART_PIN).type != CORE_PIN)
		return 0; /* another node has the UART */
	must(interrupt_attach(CAP_UART_PIN, 0, &interrupts), "cannot have the interrupt");
	uart_write(UART_MCR, UART_MCR_LOOP | UART_MCR_OUT2);
	uart_write(UART_IER, UART_IER_RDI);
	must(thread_spawn(send_bytes, NULL, &sender), "cannot start a thread");

	for (uint32_t seen = 0;;) {
		if (core_wait(&interrupts, seen, clock_now() + LOST_AFTER_NS) == CORE_ERROR_TIMEOUT)
			FAILED("an interrupt was lost");
		seen = __atomic_load_n(&interrupts, __ATOMIC_ACQUIRE);
		while (uart_read(UART_LSR) & UART_LSR_DR) {
			if (uart_read(UART_RX) != (uint8_t)received)
				FAILED("byte %u is wrong", received);
			__atomic_store_n(&received, received + 1, __ATOMIC_RELEASE);
			core_wake(&received, 1);
		}
		report_survival();
		if (time_to_report(&next_report))
			printf("node %u: interrupts %u\n", core_view->node, received);
	}
}
