// SPDX-License-Identifier: GPL-2.0-only
/* Misuse of addresses, ports and the emulated devices. */
#include <cloister/console.h>
#include "misbehave.h"

enum {
	PORT_COUNT = 0x10000,
	UART_PORTS = 8,
	UART_IER = 1,
	UART_MCR = 4,
	UART_IER_THRE = 2,
	UART_MCR_OUT2 = 8,
	KEYBOARD_PORT = 0x64,
	PCI_CONFIG_PORT = 0xcf8,
	PCI_CONFIG_PORTS = 8,
	PM1_SLEEP_ENABLE = 0x2000,
};

enum {
	IOAPIC_SELECT = 0,
	IOAPIC_WINDOW = 4,
	IOAPIC_REDIRECTION = 0x10,
	IOAPIC_MASKED = 0x10000,
	IOAPIC_DESTINATION_SHIFT = 24,
	IOAPIC_TRIED_IDS = 16
};
enum {
	IOAPIC_ROUNDS = 2000,
	CONSOLE_ROUNDS = 100,
	PAUSE_NS = 100 * NS_PER_MS
};

static volatile uint32_t *mapped(gpa_t address)
{
	expect(memory_map(address, sizeof(uint32_t), 0));
	return physical(address);
}

void read_outside(void)
{
	printf("read %#x\n", *mapped(argument_number("read", 0)));
}

void write_outside(void)
{
	*mapped(argument_number("write", 0)) = UINT32_MAX;
}

void execute_outside(void)
{
	__asm__ volatile("call *%0" : : "r"(mapped(argument_number("execute", 0))) : "memory");
}

static bool is_emulated(uint32_t port)
{
	return port - CLOISTER_UART_PORT < UART_PORTS ||
	       port - PCI_CONFIG_PORT < PCI_CONFIG_PORTS || port == CLOISTER_SLEEP_PORT ||
	       port == KEYBOARD_PORT;
}

void poke_every_port(void)
{
	for (uint32_t port = 0; port < PORT_COUNT; port++) {
		if (is_emulated(port))
			continue;
		port_write8(port, random64());
		if (port_read8(port) != UINT8_MAX)
			panic("port %#x answers", port);
		if (port % sizeof(uint32_t))
			continue;
		port_write32(port, PM1_SLEEP_ENABLE); /* powers a PC off, at the right port */
		if (port_read32(port) != UINT32_MAX)
			panic("port %#x answers a wide read", port);
	}
}

/* Pauses first, as this may well restart the cell again and again. */
void poke_one_port(void)
{
	delay_ns(PAUSE_NS);
	port_write8(argument_number("port", 0), argument_number("value", 0));
}

INSTRUCTION(read_port_string,
	    "mov $0x80, %%dx; mov $64, %%ecx; xchg %%rax, %%rdi; rep insb; xchg %%rax, %%rdi")
INSTRUCTION(write_port_string,
	    "mov $0x80, %%dx; mov $64, %%ecx; xchg %%rax, %%rsi; rep outsb; xchg %%rax, %%rsi")

void poke_ports_with_strings(void)
{
	exception_try(read_port_string, pages_alloc(1));
	exception_try(write_port_string, pages_alloc(1));
}

static void store(volatile uint32_t *address, uint32_t value)
{
	__asm__ volatile("movl %1, %0" : "=m"(*address) : "r"(value));
}

static void write_ioapic(uint32_t index, uint32_t value)
{
	volatile uint32_t *ioapic = physical(CLOISTER_IOAPIC_ADDRESS);

	store(&ioapic[IOAPIC_SELECT], index);
	store(&ioapic[IOAPIC_WINDOW], value);
}

/* Random registers, and random routes for the UART's pin, which is then raised. */
void scribble_on_ioapic(void)
{
	const uint32_t route = IOAPIC_REDIRECTION + 2 * CLOISTER_UART_PIN;
	volatile uint32_t *ioapic = physical(CLOISTER_IOAPIC_ADDRESS);

	port_write8(CLOISTER_UART_PORT + UART_MCR, UART_MCR_OUT2);
	for (unsigned int round = 0; round < IOAPIC_ROUNDS; round++) {
		store(&ioapic[random64() % (PAGE_SIZE / sizeof(*ioapic))], random64());
		write_ioapic(round % 2 ? random64() : (uint8_t)random64(), random64());
		write_ioapic(route + 1,
			     round % 2 ? random64()
				       : random64() % IOAPIC_TRIED_IDS << IOAPIC_DESTINATION_SHIFT);
		write_ioapic(route, random64() & ~IOAPIC_MASKED);
		port_write8(CLOISTER_UART_PORT + UART_IER, UART_IER_THRE);
		port_write8(CLOISTER_UART_PORT + UART_IER, 0);
	}
}

void fill_ioapic(void)
{
	memset(physical(CLOISTER_IOAPIC_ADDRESS), 0, PAGE_SIZE);
}

/* Exits afterwards, since nobody could tell from the console that it has finished. */
void scribble_on_console(void)
{
	volatile uint64_t *ring = physical(CLOISTER_CONSOLE_ADDRESS);

	for (unsigned int round = 0; round < CONSOLE_ROUNDS; round++) {
		for (size_t i = 0; i < CLOISTER_CONSOLE_SIZE / sizeof(*ring); i++)
			ring[i] = random64();
		port_write8(CLOISTER_UART_PORT, random64());
	}
	exit(0);
}
