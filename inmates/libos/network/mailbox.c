// SPDX-License-Identifier: BSD-2-Clause
/*
 * Frames from core to core. Any core pushes onto a mailbox with one atomic operation, and its owner
 * takes all at once, so nobody ever waits for another.
 */
#include "network/internal.h"

#define MOST_WAITING 2048
#define CACHE_LINE   64

struct __attribute__((aligned(CACHE_LINE))) mailbox {
	struct frame *latest;
	uint32_t waiting; /* those in the owner's queues too */
	bool open, awake, ringing;
	struct job ring;
};

struct frame_queue {
	struct frame *first, *last;
};

static SHARED struct mailbox mailboxes[MAX_CORES];
static struct frame_queue to_receive, to_send;

static struct mailbox *own_mailbox(void)
{
	return &mailboxes[this_core->number];
}

static void answer_ring(struct job *job)
{
	__atomic_store_n(&OWNER_OF(job, struct mailbox, ring)->ringing, false, __ATOMIC_SEQ_CST);
	if (network_enter())
		network_ring();
}

void mailbox_post(struct core *core, struct frame *frame, enum errand errand)
{
	struct mailbox *mailbox = &mailboxes[core->number];

	if (errand != ERRAND_CONNECTION) {
		if (__atomic_load_n(&mailbox->waiting, __ATOMIC_RELAXED) >= MOST_WAITING) {
			frame_give(frame);
			return;
		}
		__atomic_fetch_add(&mailbox->waiting, 1, __ATOMIC_RELAXED);
	}
	frame->errand = errand;
	frame->next = __atomic_load_n(&mailbox->latest, __ATOMIC_RELAXED);
	while (!__atomic_compare_exchange_n(&mailbox->latest, &frame->next, frame, true,
					    __ATOMIC_SEQ_CST, __ATOMIC_RELAXED))
		continue;
	if (__atomic_load_n(&mailbox->awake, __ATOMIC_SEQ_CST) ||
	    __atomic_exchange_n(&mailbox->ringing, true, __ATOMIC_SEQ_CST))
		return;
	mailbox->ring.run = answer_ring;
	core_post(core, &mailbox->ring);
}

APART void mailbox_post_copy(struct core *core, const struct departure *departure,
			     enum errand errand)
{
	struct frame *copy = frame_take();

	if (!copy)
		return;
	memcpy(copy->bytes, departure->bytes, departure->length);
	copy->length = departure->length;
	copy->offload = departure->offload;
	copy->verified = false;
	copy->detours = 0;
	mailbox_post(core, copy, errand);
}

static void enqueue(struct frame_queue *queue, struct frame *frame)
{
	frame->next = NULL;
	*(queue->first ? &queue->last->next : &queue->first) = frame;
	queue->last = frame;
}

static unsigned int dequeue(struct frame_queue *queue, struct frame **frames)
{
	unsigned int count = 0;

	for (; queue->first && count < FRAME_BATCH; queue->first = queue->first->next)
		frames[count++] = queue->first;
	if (count)
		__atomic_fetch_sub(&own_mailbox()->waiting, count, __ATOMIC_RELAXED);
	return count;
}

static struct frame *take_oldest_first(void)
{
	struct frame *frame = __atomic_exchange_n(&own_mailbox()->latest, NULL, __ATOMIC_SEQ_CST);
	struct frame *oldest = NULL;

	for (struct frame *earlier; frame; frame = earlier) {
		earlier = frame->next;
		frame->next = oldest;
		oldest = frame;
	}
	return oldest;
}

static bool has_mail(void)
{
	return __atomic_load_n(&own_mailbox()->latest, __ATOMIC_SEQ_CST);
}

void network_settle(void)
{
	if (!has_mail() || !network_enter())
		return;
	for (struct frame *frame = take_oldest_first(), *next; frame; frame = next) {
		next = frame->next;
		if (frame->errand == ERRAND_CONNECTION) {
			net_arrive(*(struct net_connection **)frame->bytes);
			frame_give(frame);
		} else {
			enqueue(frame->errand == ERRAND_SEND ? &to_send : &to_receive, frame);
		}
	}
	network_flush_soon();
}

static void send_waiting(void)
{
	struct frame *frames[FRAME_BATCH];
	struct departure departures[FRAME_BATCH];
	unsigned int count = dequeue(&to_send, frames);

	for (unsigned int index = 0; index < count; index++)
		departures[index] =
			(struct departure){ frames[index], frames[index]->bytes,
					    frames[index]->length, frames[index]->offload };
	if (count)
		driver_send(departures, count);
	while (count)
		frame_give(frames[--count]);
}

bool mailbox_has_work(void)
{
	return has_mail() || to_receive.first || to_send.first;
}

unsigned int mailbox_serve(struct frame **frames)
{
	network_settle();
	while (to_send.first && driver_is_ready())
		send_waiting();
	return dequeue(&to_receive, frames);
}

void mailbox_wake_up(void)
{
	own_mailbox()->open = true;
	__atomic_store_n(&own_mailbox()->awake, true, __ATOMIC_SEQ_CST);
}

bool mailbox_fall_asleep(void)
{
	__atomic_store_n(&own_mailbox()->awake, false, __ATOMIC_SEQ_CST);
	return !mailbox_has_work();
}

bool mailbox_is_open(const struct core *core)
{
	return mailboxes[core->number].open;
}
