// SPDX-License-Identifier: GPL-2.0-only
/* The interactive console: keys go to the cell, and its output comes back. */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

#include "command.h"
#include "output.h"
#include "watch.h"

#define ESCAPE_KEY 0x1d /* Ctrl-] */
#define MAX_WAITING_KEYS                                                        \
	(64 * KIB) /* beyond which a pipe waits, and a terminal's keys are lost \
		    */

/* After piped input ends, the answer is awaited until the cell is quiet, but not for ever. */
#define QUIET_MS      1000
#define MAX_LINGER_MS 10000

struct attachment {
	struct watch watch;
	struct buffer keys; /* read, but not yet accepted by the cell */
	bool from_terminal, to_terminal, input_ended, escaped;
	int64_t last_typed, last_output;
};

static struct termios saved_terminal;

static void restore_terminal(void)
{
	tcsetattr(STDIN_FILENO, TCSANOW, &saved_terminal);
}

static void restore_and_die(int signal_number)
{
	restore_terminal();
	raise(signal_number);
}

/* Output is still processed, since many inmates end their lines with a bare newline. */
static void make_terminal_raw(void)
{
	static const int fatal[] = { SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,
				     SIGPIPE, SIGALRM, SIGUSR1, SIGUSR2 };
	const struct sigaction action = { .sa_handler = restore_and_die, .sa_flags = SA_RESETHAND };
	struct termios raw = saved_terminal;

	for (size_t i = 0; i < ARRAY_SIZE(fatal); i++)
		sigaction(fatal[i], &action, NULL);
	cfmakeraw(&raw);
	raw.c_oflag = saved_terminal.c_oflag;
	tcsetattr(STDIN_FILENO, TCSANOW, &raw);
}

static void read_keys(struct attachment *attachment)
{
	struct buffer keys = { 0 };
	const char *escape;

	attachment->input_ended = buffer_read(&keys, STDIN_FILENO) <= 0;
	escape = memchr(buffer_string(&keys), ESCAPE_KEY, keys.size);
	if (escape) {
		keys.size = escape - keys.data;
		attachment->input_ended = attachment->escaped = true;
	}
	if (attachment->keys.size < MAX_WAITING_KEYS)
		buffer_append(&attachment->keys, buffer_string(&keys), keys.size);
	attachment->last_typed = now_ms();
	buffer_free(&keys);
}

static bool send_keys(struct attachment *attachment, struct error *error)
{
	struct watch *watch = &attachment->watch;
	size_t waiting = attachment->keys.size;

	if (!waiting || watch->status.state != CLOISTER_STATE_RUNNING)
		return true;
	if (!control_type(watch->control, watch->console.cell, &attachment->keys, error))
		return false;
	if (attachment->keys.size < waiting)
		attachment->last_typed = now_ms();
	return true;
}

static bool show_output(struct attachment *attachment, bool raw, struct error *error)
{
	struct watch *watch = &attachment->watch;

	if (!watch_read(watch, error))
		return false;
	if (watch->bytes.size)
		attachment->last_output = now_ms();
	output_text(raw ? &watch->bytes : &watch->text, watch->console.lost, false);
	return output_flush(error);
}

static bool is_over(const struct attachment *attachment)
{
	int64_t now = now_ms();

	if (!attachment->input_ended)
		return false;
	if (attachment->from_terminal || now - attachment->last_typed >= MAX_LINGER_MS)
		return true;
	if (attachment->keys.size)
		return false;
	return attachment->escaped ||
	       now - MAX(attachment->last_typed, attachment->last_output) >= QUIET_MS;
}

/* A terminal is always read, so that the escape key works even if the cell takes no input. */
static bool wants_keys(const struct attachment *attachment)
{
	return !attachment->input_ended &&
	       (attachment->from_terminal || attachment->keys.size < MAX_WAITING_KEYS);
}

static bool relay(struct attachment *attachment, struct error *error)
{
	struct watch *watch = &attachment->watch;

	/* Old output is filtered: a terminal would answer the queries in it all over again. */
	if (!show_output(attachment, false, error))
		return false;
	while (!watch_cell_has_ended(watch) && !is_over(attachment)) {
		if (watch_pause(watch, wants_keys(attachment) ? STDIN_FILENO : -1))
			read_keys(attachment);
		if (!send_keys(attachment, error) ||
		    !show_output(attachment, attachment->to_terminal, error))
			return false;
	}
	if (attachment->keys.size && !attachment->from_terminal && !watch_cell_has_ended(watch))
		return fail(error,
			    "cell \"%s\" is not reading its console, so some input was not typed",
			    watch->console.cell);
	return true;
}

bool attach(struct control *control, const char *name, struct error *error)
{
	struct attachment attachment = {
		.from_terminal = !tcgetattr(STDIN_FILENO, &saved_terminal),
		.to_terminal = isatty(STDOUT_FILENO),
	};
	struct error end;
	bool done;

	if (!watch_begin(&attachment.watch, control, name, error))
		return false;
	if (attachment.from_terminal) {
		make_terminal_raw();
		notice("attached to cell \"%s\"; Ctrl-] leaves it running", name);
	}
	done = relay(&attachment, error);
	if (attachment.from_terminal) {
		restore_terminal();
		fputc('\n', stderr);
	}
	if (done && watch_cell_has_ended(&attachment.watch)) {
		watch_explain_end(&attachment.watch, &end);
		notice("%s", end.text);
	}
	watch_end(&attachment.watch);
	buffer_free(&attachment.keys);
	return done;
}
