// SPDX-License-Identifier: BSD-2-Clause
/*
 * The cell's console, as a terminal. Output goes to the ring, with no exit. Input comes from the
 * UART, which is node 0's, and is neither echoed nor edited; Ctrl-C sends SIGINT, and `cell stop
 * --grace` SIGTERM.
 */
#include <asm/termios.h>
#include <linux/serial_reg.h>

#include <cloister/console-user.h>

#include "devices/devices.h"
#include "files/queue.h"
#include "threads/signals.h"

#define CHUNK_SIZE 256
#define CONTROL_C  0x03
#define ROWS	   24
#define COLUMNS	   80

struct file *console;

static struct queue typed;
static struct termios settings = { .c_iflag = ICRNL,
				   .c_cflag = B115200 | CS8 | CREAD,
				   .c_lflag = ISIG,
				   .c_cc = { [VINTR] = CONTROL_C, [VMIN] = 1 } };

/* The bytes before the last have gone to the program by then, which is about to end. */
static bool completes_termination(uint8_t byte)
{
	static const char request[] = CLOISTER_CONSOLE_TERMINATE;
	static size_t matched;

	matched = (char)byte == request[matched] ? matched + 1 : (char)byte == request[0];
	if (request[matched])
		return false;
	matched = 0;
	return true;
}

static void take_input(void *unused)
{
	(void)unused;
	while (node_port_read(CLOISTER_UART_PORT + UART_LSR) & UART_LSR_DR) {
		uint8_t byte = node_port_read(CLOISTER_UART_PORT + UART_RX);

		if (completes_termination(byte)) {
			signal_program(SIGTERM, SI_KERNEL);
			continue;
		}
		if (byte == '\r' && settings.c_iflag & ICRNL)
			byte = '\n';
		if (byte == settings.c_cc[VINTR] && settings.c_lflag & ISIG) {
			signal_program(SIGINT, SI_KERNEL);
			continue;
		}
		queue_add_stream(&typed, &(struct buffers){ &(struct iovec){ &byte, 1 }, 0, 1 });
		file_notify(console, READABLE);
	}
}

static long read_console(struct file *file, struct buffers *buffers, uint64_t offset)
{
	(void)file, (void)offset;
	return queue_is_empty(&typed) ? -EAGAIN : queue_take_stream(&typed, buffers, false);
}

/* By way of the stack, so that a bad pointer never faults with the ring locked. */
static long write_console(struct file *file, struct buffers *buffers, uint64_t offset)
{
	char chunk[CHUNK_SIZE];
	size_t size = buffers_get(buffers, chunk, sizeof(chunk));

	(void)file, (void)offset;
	node_print(chunk, size);
	return size;
}

static unsigned int console_events(struct file *file)
{
	(void)file;
	return queue_is_empty(&typed) ? WRITABLE : READABLE | WRITABLE;
}

static long control_console(struct file *file, unsigned int request, void *argument)
{
	(void)file;
	if (request == TCGETS)
		*(struct termios *)argument = settings;
	else if (request == TCSETS || request == TCSETSW || request == TCSETSF)
		settings = *(struct termios *)argument;
	else if (request == TIOCGWINSZ)
		*(struct winsize *)argument = (struct winsize){ .ws_row = ROWS, .ws_col = COLUMNS };
	else
		return queue_control(&typed, request, argument);
	return 0;
}

static const struct file_type console_type = { .mode = S_IFCHR,
					       .read = read_console,
					       .write = write_console,
					       .events = console_events,
					       .control = control_console };

static long open_console(struct inode *inode, int flags)
{
	(void)inode;
	return descriptor_add(file_hold(console), flags);
}

static long open_standard(struct inode *inode, int flags)
{
	struct file *file = file_take(inode->unit);

	return file ? descriptor_add(file, flags) : -ENOENT;
}

void console_init(void)
{
	static const char *const names[] = { "stdin", "stdout", "stderr" };

	console = needed(file_create(&console_type, sizeof(*console), O_RDWR));
	queue_init(&typed);
	tree_add(DEVICE_MODE, "/dev/console")->open = open_console;
	tree_add(DEVICE_MODE, "/dev/tty")->open = open_console;
	for (unsigned int number = 0; number < COUNT_OF(names); number++) {
		struct inode *inode = tree_add(DEVICE_MODE, "/dev/%s", names[number]);

		inode->open = open_standard;
		inode->unit = number;
	}
	if (!node_number() && node_bind_uart(needed(node_interrupt_create(take_input, NULL))))
		node_port_write(CLOISTER_UART_PORT + UART_IER, UART_IER_RDI);
}
