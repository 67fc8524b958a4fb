// SPDX-License-Identifier: GPL-2.0-only
/*
 * The stream of bytes behind a link's device file, and all else that takes the device's locks.
 *
 * Nobody sleeps for the peer with a lock held, and only tasks arm the bell, so a peer that rings
 * without pause costs no more than the programs that listen to it. Nor does anybody wait for a
 * program's memory with a lock held: the program can make a fault last for ever.
 */
#include "file.h"
#include <linux/sched/signal.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/uio.h>
#include <linux/uaccess.h>
#include <cloister/stream.h>

#define PIECE_SIZE SZ_64K /* the peer starts on one while the next is copied */

static void lock_both(struct link_device *device)
{
	mutex_lock(&device->locks[IN]);
	mutex_lock(&device->locks[OUT]);
}

static void unlock_both(struct link_device *device)
{
	mutex_unlock(&device->locks[OUT]);
	mutex_unlock(&device->locks[IN]);
}

void file_wake(struct link_end *end)
{
	struct link_device *device = end->state;

	if (READ_ONCE(end->link.peer_state) == CLOISTER_PEER_STOPPED) {
		u64 session = READ_ONCE(end->ring.own->session);

		if (session == READ_ONCE(end->ring.peer->session))
			WRITE_ONCE(device->dead_session, session);
	}
	atomic_inc(&device->wakes);
}

/* As cloister_stream_data() or cloister_ring_room(). What a stopped peer left can still be read. */
static s64 available(struct link_device *device, enum way way, u64 wanted)
{
	struct cloister_ring *ring = &device->end->ring;
	bool dead = ring->session && READ_ONCE(device->dead_session) == ring->session;
	s64 count;

	if (way == OUT)
		return dead ? CLOISTER_RING_BROKEN : cloister_ring_room(ring, wanted);
	count = cloister_stream_data(ring, wanted);
	return !count && dead ? CLOISTER_RING_BROKEN : count;
}

/* Both locks are held. Those who sleep in the old session have to learn of its end. */
static void start_session(struct link_device *device)
{
	link_reopen(device->end);
	device->sessions = device->sessions + 1 ?: 1;
	atomic_inc(&device->wakes);
	wake_up_all(&device->end->waiters);
}

/* Both locks are held. Asking for more than the ring holds makes it look at the peer. */
static void mend(struct link_device *device, enum way way)
{
	if (!device->taker && !link_is_gone(device->end) &&
	    available(device, way, U64_MAX) == CLOISTER_RING_BROKEN)
		start_session(device);
}

static bool was_cut_off(const struct link_file *own)
{
	return own->session && own->session != own->device->sessions;
}

/* Counts the file among those that use the kernel's rings. */
static int join(struct link_file *own, bool writing)
{
	struct link_device *device = own->device;
	int error = 0;

	if (likely(own->is_user && (own->is_writer || !writing)))
		return 0;
	lock_both(device);
	if (device->taker) {
		error = -EBUSY;
	} else {
		mend(device, writing ? OUT : IN);
		device->users += !own->is_user;
		device->writers += writing && !own->is_writer;
		own->is_user = true;
		own->is_writer |= writing;
	}
	unlock_both(device);
	return error;
}

/*
 * These two hold their way's lock. They return -EAGAIN to sleep, -ESTALE for a broken ring, or
 * -EFAULT, having moved nothing, if the program's memory is not all there.
 */

static ssize_t read_piece(struct link_device *device, struct iov_iter *to)
{
	struct cloister_ring *ring = &device->end->ring;
	bool gone = link_is_gone(device->end); /* first, since its last bytes come before that */
	size_t size = min_t(size_t, iov_iter_count(to), PIECE_SIZE), copied;
	s64 data = available(device, IN, size);

	if (data == CLOISTER_STREAM_END)
		return 0;
	if (data <= 0)
		return gone ? -ECONNRESET : data ? -ESTALE : -EAGAIN;
	size = cloister_ring_span(ring, &ring->in, min_t(u64, size, data));
	pagefault_disable();
	copied = copy_to_iter(cloister_ring_at(ring, &ring->in), size, to);
	pagefault_enable();
	if (copied < size || !cloister_ring_consume(ring, size)) {
		iov_iter_revert(to, copied);
		return copied < size ? -EFAULT : -ESTALE;
	}
	link_consumed(device->end);
	return (ssize_t)size;
}

static ssize_t write_piece(struct link_device *device, struct iov_iter *from)
{
	struct cloister_ring *ring = &device->end->ring;
	size_t size = min_t(size_t, iov_iter_count(from), PIECE_SIZE), first, copied;
	s64 room = available(device, OUT, size);

	if (link_is_gone(device->end))
		return -EPIPE;
	if (room < 0)
		return -ESTALE;
	if (room < min_t(size_t, size, PIPE_BUF))
		return -EAGAIN;
	size = min_t(u64, size, room);
	first = cloister_ring_span(ring, &ring->out, size);
	pagefault_disable();
	copied = copy_from_iter(cloister_ring_at(ring, &ring->out), first, from);
	if (copied == first && first < size)
		copied += copy_from_iter(ring->out.bytes, size - first, from);
	pagefault_enable();
	if (copied < size) {
		iov_iter_revert(from, copied);
		return -EFAULT;
	}
	cloister_ring_produce(ring, size);
	link_produced(device->end);
	return (ssize_t)size;
}

static void await(struct link_end *end, enum way way)
{
	(way == IN ? link_await_data : link_await_room)(end);
}

/*
 * Whoever polls for edges, as EPOLLET and Linux's 9P client do, counts on a wake-up for the next
 * bytes without having looked again.
 */
static void await_next_edge(struct link_device *device)
{
	if (!wq_has_sleeper(&device->end->waiters) || available(device, IN, 1))
		return;
	link_await_data(device->end);
	if (available(device, IN, 1))
		wake_up_all(&device->end->waiters);
}

/* An end of file or a reset is told by a call that has moved nothing, and only then used up. */
static ssize_t move_piece(struct link_file *own, enum way way, struct iov_iter *iter, bool is_first)
{
	ssize_t (*move)(struct link_device *, struct iov_iter *) =
		way == IN ? read_piece : write_piece;
	struct link_device *device = own->device;
	ssize_t result;

	if (was_cut_off(own)) {
		own->session = is_first ? 0 : own->session;
		return -ECONNRESET;
	}
	result = move(device, iter);
	if (result == -EAGAIN && (is_first || way == OUT)) {
		await(device->end, way);
		result = move(device, iter);
	}
	if (result > 0)
		own->session = device->sessions;
	else if (!result && is_first)
		cloister_stream_pass_end(&device->end->ring);
	if (way == IN && result >= 0)
		await_next_edge(device);
	return result;
}

/* Sleeps, or mends the ring, so that another try makes sense. Returns 0 then. */
static int get_past(struct link_device *device, enum way way, int obstacle, unsigned int wakes,
		    bool may_sleep)
{
	if (obstacle == -ESTALE) {
		lock_both(device);
		mend(device, way);
		unlock_both(device);
	} else if (obstacle != -EAGAIN) {
		return obstacle;
	} else if (may_sleep && wait_event_interruptible(device->end->waiters,
							 atomic_read(&device->wakes) != wakes)) {
		return -ERESTARTSYS;
	}
	cond_resched();
	if (signal_pending(current))
		return -ERESTARTSYS;
	return may_sleep ? 0 : -EAGAIN;
}

/* Returns whether all of the next piece's memory is there. A read may need less of it. */
static bool fault_in(enum way way, const struct iov_iter *iter)
{
	size_t size = min_t(size_t, iov_iter_count(iter), PIECE_SIZE);

	return !(way == IN ? fault_in_iov_iter_writeable : fault_in_iov_iter_readable)(iter, size);
}

/* A read returns what there is, and a write waits until all is written. */
static ssize_t transfer(struct file *file, enum way way, struct iov_iter *iter)
{
	struct link_file *own = file->private_data;
	struct link_device *device = own->device;
	ssize_t moved = 0, result = join(own, way == OUT);
	bool may_fault = true;

	while (result >= 0 && iov_iter_count(iter)) {
		unsigned int wakes = atomic_read_acquire(&device->wakes);

		if (mutex_lock_interruptible(&device->locks[way]))
			return moved ?: -ERESTARTSYS;
		result = move_piece(own, way, iter, !moved);
		mutex_unlock(&device->locks[way]);
		if (result > 0) {
			moved += result;
			may_fault = true;
		} else if (result == -EFAULT && may_fault) {
			may_fault = fault_in(way, iter) && !fatal_signal_pending(current);
			result = 0;
		} else if (!result || (moved && way == IN)) {
			break;
		} else {
			result = get_past(device, way, (int)result, wakes,
					  !(file->f_flags & O_NONBLOCK));
		}
	}
	return moved ?: result;
}

ssize_t file_read(struct kiocb *call, struct iov_iter *to)
{
	return transfer(call->ki_filp, IN, to);
}

ssize_t file_write(struct kiocb *call, struct iov_iter *from)
{
	return transfer(call->ki_filp, OUT, from);
}

/* A broken ring counts as ready, since the read or write that follows mends it. */
static bool is_ready(struct link_file *own, enum way way)
{
	struct link_device *device = own->device;
	u64 wanted = way == IN ? 1 : PIPE_BUF;
	bool ready;

	/* As unsigned numbers, a broken ring and an end of file are enough. */
	mutex_lock(&device->locks[way]);
	ready = was_cut_off(own) || (u64)available(device, way, wanted) >= wanted;
	if (!ready) {
		await(device->end, way);
		ready = (u64)available(device, way, wanted) >= wanted;
	}
	mutex_unlock(&device->locks[way]);
	return ready;
}

__poll_t file_poll(struct file *file, poll_table *table)
{
	const __poll_t readable = EPOLLIN | EPOLLRDNORM, writable = EPOLLOUT | EPOLLWRNORM;
	struct link_file *own = file->private_data;
	struct link_device *device = own->device;
	__poll_t wanted = poll_requested_events(table), events;

	poll_wait(file, &device->end->waiters, table);
	events = link_is_gone(device->end) ? EPOLLHUP : 0;
	if (READ_ONCE(device->taker) == own) {
		bool rung = !own->armed || own->wakes_when_armed != atomic_read(&device->wakes);

		return events | (rung ? readable : 0);
	}
	if (join(own, false))
		return events | EPOLLERR;
	if (wanted & readable && is_ready(own, IN))
		events |= readable;
	if (wanted & writable && is_ready(own, OUT))
		events |= writable;
	return events;
}

int file_take_rings(struct link_file *own)
{
	struct link_device *device = own->device;
	int error = 0;

	lock_both(device);
	if (device->users || (device->taker && device->taker != own)) {
		error = -EBUSY;
	} else {
		mend(device, IN);
		device->taker = own;
	}
	unlock_both(device);
	return error;
}

static void broadcast_to(struct link_end *end, void *context)
{
	struct cloister_link_broadcast *broadcast = context;
	struct kvec message = { &broadcast->message, sizeof(broadcast->message) };
	struct link_device *device = end->state;
	struct iov_iter from;
	bool sent;

	if (end->link.protocol != CLOISTER_PROTOCOL_USER ||
	    (*broadcast->group &&
	     strncmp(broadcast->group, end->link.group, sizeof(end->link.group)) != 0))
		return;
	iov_iter_kvec(&from, WRITE, &message, 1, message.iov_len);
	lock_both(device);
	mend(device, OUT);
	sent = !device->taker && write_piece(device, &from) > 0;
	unlock_both(device);
	broadcast->sent += sent;
	broadcast->missed += !sent;
}

int file_broadcast(struct cloister_link_broadcast __user *callers)
{
	struct cloister_link_broadcast request;

	if (copy_from_user(&request, callers, sizeof(request)))
		return -EFAULT;
	request.sent = request.missed = 0;
	link_visit(&file_protocol, broadcast_to, &request);
	return copy_to_user(callers, &request, sizeof(request)) ? -EFAULT : 0;
}

int file_open(struct inode *inode, struct file *file)
{
	struct link_file *own = kzalloc(sizeof(*own), GFP_KERNEL);
	int error = 0;

	if (!own)
		return -ENOMEM;
	own->device = container_of(inode->i_cdev, struct link_device, cdev);
	if (!(file->f_mode & FMODE_READ)) /* so that an empty file has its end too */
		error = join(own, true);
	if (error) {
		kfree(own);
		return error;
	}
	file->private_data = own;
	return stream_open(inode, file);
}

int file_close(struct inode *inode, struct file *file)
{
	struct link_file *own = file->private_data;
	struct link_device *device = own->device;
	struct link_end *end = device->end;

	lock_both(device);
	device->users -= own->is_user;
	if (own->is_writer && !--device->writers && !was_cut_off(own)) {
		cloister_stream_end(&end->ring);
		link_produced(end);
	}
	if (device->taker == own) {
		device->taker = NULL;
		cloister_ring_attach(&end->ring, end->memory, end->link.ring_size, end->link.side);
		cloister_ring_resume(&end->ring);
	}
	unlock_both(device);
	kfree(own);
	return 0;
}
