// SPDX-License-Identifier: GPL-2.0-only
/*
 * A Linux cell's end of its control link. A work item answers what is quick. Resizes go to a thread
 * of their own, since only a signal makes Linux give up on a page that will not move.
 */
#include "hotplug.h"
#include <linux/kernel_stat.h>
#include <linux/kthread.h>
#include <linux/memory.h>
#include <linux/mm.h>
#include <linux/reboot.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

struct control {
	struct link_end *end;
	struct work_struct serve;
	struct task_struct *resizer;
	struct delayed_work impatience;
	struct cloister_control_request request; /* the work item's */
	struct cloister_control_request resize;	 /* the thread's, like the next */
	struct cloister_control_resize_reply result;

	struct mutex lock; /* of the ring, and of these */
	struct cloister_control_request next_resize;
	bool has_next_resize;
};

static u64 busy_time(void)
{
	static const enum cpu_usage_stat kinds[] = { CPUTIME_USER, CPUTIME_NICE, CPUTIME_SYSTEM,
						     CPUTIME_IRQ, CPUTIME_SOFTIRQ };
	struct kernel_cpustat times;
	unsigned int cpu;
	u64 sum = 0;

	for_each_possible_cpu(cpu) {
		kcpustat_cpu_fetch(&times, (int)cpu);
		for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
			sum += times.cpustat[kinds[i]];
	}
	return sum;
}

static struct cloister_control_usage_reply measure(void)
{
	long used = (long)totalram_pages() - si_mem_available();

	return (struct cloister_control_usage_reply){ .busy_ns = busy_time(),
						      .used_memory = max(used, 0L) * PAGE_SIZE,
						      .block_size = memory_block_size_bytes() };
}

/* Root empties the ring before each request, so an answer that finds it full is not awaited. */
static void handle(struct control *control, const struct cloister_control_request *request)
{
	struct cloister_call_header header = request->header;
	struct cloister_ring *ring = &control->end->ring;
	struct cloister_control_usage_reply usage;

	switch (header.call) {
	case cloister_control_usage_number:
		usage = measure();
		cloister_control_usage_answer(ring, header.tag, 0, &usage);
		return;
	case cloister_control_resize_number:
		control->next_resize = *request;
		WRITE_ONCE(control->has_next_resize, true);
		wake_up_process(control->resizer);
		return;
	case cloister_control_power_off_number:
		orderly_poweroff(true);
		header.status = 0;
		break;
	default:
		header.status = CLOISTER_CALL_UNKNOWN;
	}
	cloister_call_send(ring, header, &header, 0);
}

static void serve(struct work_struct *work)
{
	struct control *control = container_of(work, struct control, serve);
	struct link_end *end = control->end;
	int result;

	mutex_lock(&control->lock);
	link_await_data(end);
	while ((result = cloister_control_next_request(&end->ring, &control->request)) > 0)
		handle(control, &control->request);
	if (result == CLOISTER_RING_BROKEN) {
		link_reopen(end);
		queue_work(system_highpri_wq, work);
	}
	link_produced(end);
	mutex_unlock(&control->lock);
}

static void lose_patience(struct work_struct *work)
{
	struct control *control = container_of(to_delayed_work(work), struct control, impatience);

	send_sig(SIGINT, control->resizer, 1);
}

static u64 set_memory(struct control *control, const struct cloister_control_resize_request *asked)
{
	u64 memory;

	flush_signals(current);
	queue_delayed_work(system_highpri_wq, &control->impatience,
			   msecs_to_jiffies(asked->patience_ms));
	memory = hotplug_set_memory(asked->boot_memory, asked->wanted.memory);
	cancel_delayed_work_sync(&control->impatience);
	flush_signals(current);
	link_hypercall(CLOISTER_CALL_RELEASE_MEMORY, memory / CLOISTER_PAGE_SIZE);
	return memory;
}

/* CPUs come first and go last, so that all of them help to move pages. */
static void resize(struct control *control)
{
	const struct cloister_control_resize_request *asked = &control->resize.resize;

	hotplug_add_cpus(&asked->wanted);
	control->result.used.memory = set_memory(control, asked);
	hotplug_remove_cpus(&asked->wanted);
	hotplug_list_cpus(&control->result.used);

	mutex_lock(&control->lock);
	cloister_control_resize_answer(&control->end->ring, control->resize.header.tag, 0,
				       &control->result);
	link_produced(control->end);
	mutex_unlock(&control->lock);
}

static int run_resizer(void *argument)
{
	struct control *control = argument;

	allow_kernel_signal(SIGINT);
	set_user_nice(current, MIN_NICE);
	for (;;) {
		set_current_state(TASK_IDLE);
		if (kthread_should_stop())
			break;
		if (!READ_ONCE(control->has_next_resize)) {
			schedule();
			continue;
		}
		__set_current_state(TASK_RUNNING);
		mutex_lock(&control->lock);
		control->resize = control->next_resize;
		control->has_next_resize = false;
		mutex_unlock(&control->lock);
		resize(control);
	}
	__set_current_state(TASK_RUNNING);
	return 0;
}

static int start_resizer(struct control *control)
{
	int error = hotplug_cpus_start();

	if (error)
		return error;
	control->resizer = kthread_run(run_resizer, control, "cloister-resize");
	if (IS_ERR(control->resizer))
		hotplug_cpus_stop();
	return PTR_ERR_OR_ZERO(control->resizer);
}

static int control_attach(struct link_end *end)
{
	struct control *control = kzalloc(sizeof(*control), GFP_KERNEL);
	int error;

	if (!control)
		return -ENOMEM;
	control->end = end;
	mutex_init(&control->lock);
	INIT_WORK(&control->serve, serve);
	INIT_DELAYED_WORK(&control->impatience, lose_patience);
	error = start_resizer(control);
	if (error)
		kfree(control);
	else
		end->state = control;
	return error;
}

static void control_wake(struct link_end *end)
{
	struct control *control = end->state;

	queue_work(system_highpri_wq, &control->serve);
}

static void control_detach(struct link_end *end)
{
	struct control *control = end->state;

	cancel_work_sync(&control->serve);
	kthread_stop(control->resizer);
	hotplug_cpus_stop();
	kfree(control);
}

const struct link_protocol control_protocol = { control_attach, control_wake, control_detach };
