// SPDX-License-Identifier: BSD-2-Clause
/* Pipes. The bytes wait at the reading end. */
#include "files/queue.h"
#include "program/program.h"
#include "threads/thread.h"

struct pipe_end {
	struct file file;
	struct pipe_end *other; /* NULL once it is closed */
	struct queue queue;
};

static struct pipe_end *end_of(struct file *file)
{
	return OWNER_OF(file, struct pipe_end, file);
}

static long read_pipe(struct file *file, struct buffers *buffers, uint64_t offset)
{
	struct pipe_end *end = end_of(file);
	long taken;

	(void)offset;
	if (queue_is_empty(&end->queue))
		return end->other ? -EAGAIN : 0;
	taken = queue_take_stream(&end->queue, buffers, false);
	if (end->other)
		file_notify(&end->other->file, WRITABLE);
	return taken;
}

static long write_pipe(struct file *file, struct buffers *buffers, uint64_t offset)
{
	struct pipe_end *reader = end_of(file)->other;
	long result;

	(void)offset;
	if (!reader) {
		signal_thread(current, SIGPIPE, SI_USER);
		return -EPIPE;
	}
	result = queue_add_stream(&reader->queue, buffers);
	if (result > 0)
		file_notify(&reader->file, READABLE);
	return result;
}

static unsigned int pipe_events(struct file *file)
{
	const struct pipe_end *end = end_of(file);
	const struct pipe_end *other = __atomic_load_n(&end->other, __ATOMIC_ACQUIRE);

	if (file_is_readable(file))
		return (queue_is_empty(&end->queue) ? 0 : READABLE) | (other ? 0 : POLLHUP);
	if (!other)
		return WRITABLE | POLLERR;
	return queue_has_room(&other->queue) ? WRITABLE : 0;
}

static long control_pipe(struct file *file, unsigned int request, void *argument)
{
	return queue_control(&end_of(file)->queue, request, argument);
}

static void close_pipe(struct file *file)
{
	struct pipe_end *end = end_of(file);

	queue_clear(&end->queue);
	if (end->other) {
		end->other->other = NULL;
		file_notify(&end->other->file, POLLHUP);
	}
}

static const struct file_type pipe_type = { .mode = S_IFIFO,
					    .read = read_pipe,
					    .write = write_pipe,
					    .events = pipe_events,
					    .control = control_pipe,
					    .close = close_pipe };

static struct pipe_end *create_end(int flags)
{
	struct pipe_end *end = file_create(&pipe_type, sizeof(*end), flags);

	if (end)
		queue_init(&end->queue);
	return end;
}

long sys_pipe2(int *descriptors, int flags)
{
	struct pipe_end *reader, *writer;

	if (flags & ~(O_CLOEXEC | O_NONBLOCK))
		return -EINVAL;
	check_writable(descriptors, 2 * sizeof(*descriptors));
	reader = create_end(flags | O_RDONLY);
	writer = create_end(flags | O_WRONLY);
	if (reader && writer) {
		reader->other = writer;
		writer->other = reader;
	}
	return descriptor_add_pair(reader, writer, flags, descriptors);
}

long sys_pipe(int *descriptors)
{
	return sys_pipe2(descriptors, 0);
}
