// SPDX-License-Identifier: BSD-2-Clause
/*
 * The NIC's driver is the Linux program libos-nic, a hidden process in the address space of the one
 * that opened the first socket. Once it has parked, its functions are called directly, under the
 * name of a thread that is never scheduled. So a frame costs no switch of threads and no trap.
 */
#include "../../net/driver/driver.h"
#include "files/tree.h"
#include "network/internal.h"
#include "program/program.h"
#include "threads/thread.h"

#define DRIVER_PATH    "/usr/lib/cloister/images/libos-nic"
#define CHORE_INTERVAL (500 * MILLISECOND)

static struct nic_driver driver;
static struct multicast_groups wanted_groups;
static struct thread *stand_in, *parked;
static struct watcher doorbell;
static bool armed, ended;

bool driver_is_ready(void)
{
	return parked;
}

unsigned int driver_receive(struct frame *const *frames)
{
	struct thread *lender = thread_borrow(stand_in);
	unsigned int count = driver.receive(frames);

	thread_return(lender);
	return count;
}

void driver_send(const struct departure *departures, unsigned int count)
{
	struct thread *lender = thread_borrow(stand_in);

	driver.send(departures, count);
	thread_return(lender);
}

bool driver_arm(void)
{
	struct thread *lender;

	if (!parked)
		return false;
	lender = thread_borrow(stand_in);
	armed = driver.arm();
	thread_return(lender);
	return armed;
}

void driver_disarm(void)
{
	struct thread *lender;

	if (!parked || !armed)
		return;
	armed = false;
	lender = thread_borrow(stand_in);
	driver.disarm();
	thread_return(lender);
}

void host_set_multicast(const struct multicast_groups *groups)
{
	if (!has_the_nic())
		return;
	wanted_groups = *groups;
	if (parked)
		thread_wake(parked);
}

static void hear_doorbell(struct watcher *watcher, unsigned int events)
{
	if (events & POLLNVAL)
		list_remove(&watcher->link);
	network_ring();
}

static long meet(const struct nic_driver *given)
{
	struct file *file = file_of(given->doorbell);

	driver = *given;
	stand_in = file ? thread_create(current_process) : NULL;
	if (!stand_in)
		return -ENOMEM;
	thread_save_cpu(stand_in);
	doorbell = (struct watcher){ .events = READABLE, .notify = hear_doorbell };
	lock_take(&file->guard);
	list_add_before(&file->watchers, &doorbell.link);
	lock_give(&file->guard);
	return 0;
}

/* Its chores may have started the NIC anew, so the doorbell is armed again afterwards. */
static long park(struct file *file, unsigned int request, void *argument)
{
	struct nic_driver *given = argument;
	long result = request != DRIVER_PARK ? -ENOTTY : stand_in ? 0 : meet(given);

	(void)file;
	if (result)
		return result;
	parked = current;
	if (armed)
		network_ring();
	thread_sleep(deadline_after(CHORE_INTERVAL));
	parked = NULL;
	given->groups = wanted_groups;
	return 0;
}

static void note_end(int status)
{
	if (stand_in)
		give_up("the nic's driver has ended, with the status %#x", status);
	ended = true;
}

/* It becomes DRIVER_DESCRIPTOR, the first that is free. */
static void give_parking_place(struct thread *thread)
{
	static const struct file_type type = { .control = park };
	struct thread *lender = thread_borrow(thread);

	descriptor_add(file_create(&type, sizeof(struct file), O_RDWR), 0);
	thread_return(lender);
}

static bool launch_driver(void)
{
	static const char name[] = "libos-nic";
	struct launch launch = { .words = { heap_take(sizeof(name)), sizeof(name), 1 },
				 .environment = environment_build(node_config()) };
	struct thread *thread = NULL;

	memcpy(needed(launch.words.text), name, sizeof(name));
	tree_add_original(DRIVER_PATH, S_IFREG | ACCESSPERMS, node_nic_driver(), 0);
	if (!launch_prepare(&launch, DRIVER_PATH))
		thread = process_create_hidden(&launch, note_end);
	heap_give(launch.environment.text);
	if (!thread)
		return false;
	give_parking_place(thread);
	thread_wake(thread);
	return true;
}

bool driver_start(struct nic_traits *traits, struct addressing *wanted)
{
	if (!node_nic_driver().start || !launch_driver())
		return false;
	while (!stand_in && !ended)
		network_nap();
	*traits = driver.traits;
	*wanted = driver.wanted;
	return !ended;
}
