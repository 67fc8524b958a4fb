// SPDX-License-Identifier: GPL-2.0-only
/* A cell's ends: they follow the directory that root keeps, and their bells are IO-APIC pins. */
#include "protocols.h"
#include <linux/acpi.h>
#include <linux/cpuhotplug.h>
#include <linux/interrupt.h>
#include <linux/io.h>
#include <linux/module.h>
#include <linux/platform_device.h>
#include <linux/slab.h>
#include <cloister/hypercall.h>

struct cell_end {
	struct link_end end;
	unsigned int entry;
};

static const struct cloister_directory *directory;
static struct cloister_bells *bells;
static int irqs[CLOISTER_LINK_PINS];
static int hotplug_state;
static bool following;
static struct cell_end *ends[CLOISTER_MAX_LINKS]; /* only follow() changes these */

static void release(struct link_end *end)
{
	struct cell_end *own = container_of(end, struct cell_end, end);

	if (end->memory)
		memunmap(end->memory);
	smp_store_release(&bells->held[own->entry], 0);
	kfree(own);
}

static bool is_live(const struct cloister_link *link)
{
	return link->protocol != CLOISTER_PROTOCOL_NONE && link->peer_state != CLOISTER_PEER_GONE;
}

/* Returns false if root has ended the link meanwhile. */
static bool hold(unsigned int entry, u64 serial)
{
	struct cloister_link now;

	smp_store_mb(bells->held[entry], serial);
	cloister_link_read(&directory->links[entry], &now);
	return now.serial == serial && is_live(&now);
}

static void add(unsigned int entry, const struct cloister_link *link)
{
	struct cell_end *own = kzalloc(sizeof(*own), GFP_KERNEL);
	int error = 0;

	if (!own)
		return;
	own->entry = entry;
	own->end.link = *link;
	own->end.bell = &bells->links[entry];
	own->end.release = release;
	if (hold(entry, link->serial)) {
		own->end.memory = memremap(link->address, link->size, MEMREMAP_WB);
		error = own->end.memory ? link_end_add(&own->end) : -ENOMEM;
		if (!error) {
			ends[entry] = own;
			return;
		}
		pr_err("cannot use link \"%s\": error %d\n", link->name, error);
	}
	release(&own->end);
}

static void remove(unsigned int entry)
{
	link_end_remove(&ends[entry]->end);
	ends[entry] = NULL;
}

/* Those that are gone leave first, since a new link may have the name of one. */
static void follow(struct work_struct *work)
{
	struct cloister_link link;

	smp_store_mb(bells->directory, CLOISTER_BELL_ARMED | CLOISTER_FIRST_LINK_PIN);
	for (unsigned int entry = 0; entry < CLOISTER_MAX_LINKS; entry++) {
		if (!ends[entry])
			continue;
		cloister_link_read(&directory->links[entry], &link);
		if (is_live(&link))
			link_end_set_peer_state(&ends[entry]->end, link.peer_state);
		else
			remove(entry);
	}
	for (unsigned int entry = 0; entry < CLOISTER_MAX_LINKS; entry++) {
		cloister_link_read(&directory->links[entry], &link);
		if (!ends[entry] && is_live(&link))
			add(entry, &link);
	}
}

static DECLARE_WORK(follow_work, follow);

static irqreturn_t handle_interrupt(int irq, void *unused)
{
	if (!READ_ONCE(bells->directory) && READ_ONCE(following))
		queue_work(system_unbound_wq, &follow_work);
	link_answer_bells();
	return IRQ_HANDLED;
}

/* See bell_for_this_cpu() in ends.c. */
static int steer_pin(unsigned int cpu)
{
	if (cpu < CLOISTER_LINK_PINS)
		irq_set_affinity(irqs[cpu], cpumask_of(cpu));
	return 0;
}

static int request_pins(struct platform_device *device)
{
	for (unsigned int pin = 0; pin < CLOISTER_LINK_PINS; pin++) {
		int error;

		irqs[pin] = platform_get_irq(device, pin);
		error = irqs[pin] < 0 ? irqs[pin]
				      : devm_request_irq(&device->dev, irqs[pin], handle_interrupt,
							 0, KBUILD_MODNAME, NULL);
		if (error)
			return error;
	}
	hotplug_state =
		cpuhp_setup_state(CPUHP_AP_ONLINE_DYN, "cloister-link:online", steer_pin, NULL);
	return min(hotplug_state, 0);
}

static void stop_following(void *unused)
{
	WRITE_ONCE(following, false);
	synchronize_rcu(); /* with the interrupt handlers */
	cancel_work_sync(&follow_work);
	for (unsigned int entry = 0; entry < CLOISTER_MAX_LINKS; entry++) {
		if (ends[entry])
			remove(entry);
	}
	cpuhp_remove_state_nocalls(hotplug_state);
}

/* It returns with the first links in place, for whoever has loaded the module to use them. */
static int probe(struct platform_device *device)
{
	void *frames = devm_memremap(&device->dev, CLOISTER_DIRECTORY_ADDRESS,
				     CLOISTER_DIRECTORY_SIZE + CLOISTER_FRAME_SIZE, MEMREMAP_WB);
	int error;

	if (IS_ERR(frames))
		return (int)PTR_ERR(frames);
	directory = frames;
	bells = frames + (CLOISTER_BELLS_ADDRESS - CLOISTER_DIRECTORY_ADDRESS);
	error = watchdog_add(&device->dev);
	if (error) /* the links are of use all the same */
		pr_err("cannot add /dev/watchdog: error %d\n", error);
	error = request_pins(device);
	if (error)
		return error;
	WRITE_ONCE(following, true);
	queue_work(system_unbound_wq, &follow_work);
	flush_work(&follow_work);
	return devm_add_action_or_reset(&device->dev, stop_following, NULL);
}

static const struct acpi_device_id device_ids[] = { { CLOISTER_LINKS_DEVICE }, {} };
MODULE_DEVICE_TABLE(acpi, device_ids);

static struct platform_driver driver = {
	.probe = probe,
	.driver = {
		.name = KBUILD_MODNAME,
		.acpi_match_table = device_ids,
		.suppress_bind_attrs = true, /* open files count on `bells` */
	},
};

int directory_start(void)
{
	return platform_driver_register(&driver);
}

void directory_stop(void)
{
	platform_driver_unregister(&driver);
}
