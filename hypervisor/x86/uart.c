// SPDX-License-Identifier: GPL-2.0-only
/* A 16550A whose transmitter is always empty: what the guest writes goes to its console ring. */
#include <cloister/console.h>
#include "x86/x86.h"

enum {
	UART_DATA,
	UART_IER,
	UART_IIR_FCR,
	UART_LCR,
	UART_MCR,
	UART_LSR,
	UART_MSR,
	UART_SCR
};

#define IER_RECEIVED	BIT(0)
#define IER_TRANSMITTED BIT(1)
#define IER_ALL		MASK(3, 0)
#define IIR_NONE	0x01
#define IIR_TRANSMITTED 0x02
#define IIR_RECEIVED	0x04
#define IIR_FIFOS	MASK(7, 6)
#define FCR_ENABLE	BIT(0)
#define LCR_DLAB	BIT(7)
#define MCR_DTR		BIT(0)
#define MCR_RTS		BIT(1)
#define MCR_OUTPUTS	MASK(3, 2)
#define MCR_LOOP	BIT(4)
#define MCR_ALL		MASK(4, 0)
#define LSR_DR		BIT(0)
#define LSR_THRE	BIT(5)
#define LSR_TEMT	BIT(6)
#define MSR_CTS		BIT(4)
#define MSR_DSR		BIT(5)
#define MSR_RI_DCD	MASK(7, 6)
#define MSR_DCD		BIT(7)

static void print(struct cell *cell, char byte)
{
	hpa_t ring = LOAD(cell->console);
	uint64_t *written, position;
	char *place;

	if (!ring)
		return;
	written = window_open(WINDOW_FROM, ring + offsetof(struct cloister_console, written));
	position = LOAD(*written);
	place = window_open(WINDOW_TO, ring + offsetof(struct cloister_console, text) +
					       position % CLOISTER_CONSOLE_TEXT);
	*place = byte;
	STORE(*written, position + 1);
}

static bool has_input(const struct uart *uart)
{
	return uart->typed != uart->taken;
}

static bool receive(struct uart *uart, uint8_t byte)
{
	if (uart->typed - uart->taken == UART_INPUT_SIZE)
		return false;
	uart->input[uart->typed++ % UART_INPUT_SIZE] = byte;
	return true;
}

static uint8_t interrupt_cause(const struct uart *uart)
{
	if (uart->ier & IER_RECEIVED && has_input(uart))
		return IIR_RECEIVED;
	if (uart->ier & IER_TRANSMITTED && uart->transmitter_interrupt)
		return IIR_TRANSMITTED;
	return IIR_NONE;
}

static void update_line(struct cell *cell)
{
	struct uart *uart = &cell->arch.uart;
	bool was_high = uart->line;

	uart->line = interrupt_cause(uart) != IIR_NONE;
	if (uart->line && !was_high)
		cell_ioapic_pulse(cell, CLOISTER_UART_PIN);
}

static uint8_t modem_status(uint8_t mcr)
{
	if (!(mcr & MCR_LOOP))
		return MSR_DCD | MSR_DSR | MSR_CTS;
	return PLACE(FIELD(mcr, MCR_OUTPUTS), MSR_RI_DCD) | (mcr & MCR_DTR ? MSR_DSR : 0) |
	       (mcr & MCR_RTS ? MSR_CTS : 0);
}

static uint8_t read_register(struct uart *uart, unsigned int index)
{
	uint8_t cause = interrupt_cause(uart);

	switch (index) {
	case UART_DATA:
		return has_input(uart) ? uart->input[uart->taken++ % UART_INPUT_SIZE] : 0;
	case UART_IER:
		return uart->ier;
	case UART_IIR_FCR:
		if (cause == IIR_TRANSMITTED)
			uart->transmitter_interrupt = false;
		return cause | (uart->fcr & FCR_ENABLE ? IIR_FIFOS : 0);
	case UART_LCR:
		return uart->lcr;
	case UART_MCR:
		return uart->mcr;
	case UART_LSR:
		return LSR_THRE | LSR_TEMT | (has_input(uart) ? LSR_DR : 0);
	case UART_MSR:
		return modem_status(uart->mcr);
	default:
		return uart->scr;
	}
}

static void write_register(struct cell *cell, unsigned int index, uint8_t value)
{
	struct uart *uart = &cell->arch.uart;

	switch (index) {
	case UART_DATA:
		if (uart->mcr & MCR_LOOP)
			receive(uart, value);
		else
			print(cell, (char)value);
		uart->transmitter_interrupt = true;
		break;
	case UART_IER:
		if (value & ~uart->ier & IER_TRANSMITTED)
			uart->transmitter_interrupt = true;
		uart->ier = value & IER_ALL;
		break;
	case UART_IIR_FCR: /* clearing the FIFOs would only lose what a user typed early */
		uart->fcr = value;
		break;
	case UART_LCR:
		uart->lcr = value;
		break;
	case UART_MCR:
		uart->mcr = value & MCR_ALL;
		break;
	case UART_SCR:
		uart->scr = value;
		break;
	default:
		break;
	}
}

void uart_access(struct cell *cell, struct access *access)
{
	struct uart *uart = &cell->arch.uart;

	lock(&cell->arch.device_lock);
	if (uart->lcr & LCR_DLAB && access->address < sizeof(uart->divisor)) {
		if (access->write)
			uart->divisor[access->address] = access->value;
		access->value = uart->divisor[access->address];
	} else if (access->write) {
		write_register(cell, access->address, access->value);
	} else {
		access->value = read_register(uart, access->address);
	}
	update_line(cell);
	unlock(&cell->arch.device_lock);
}

size_t arch_cell_input(struct cell *cell, const uint8_t *bytes, size_t count)
{
	size_t taken = 0;

	lock(&cell->arch.device_lock);
	while (taken < count && receive(&cell->arch.uart, bytes[taken]))
		taken++;
	update_line(cell);
	unlock(&cell->arch.device_lock);
	return taken;
}
