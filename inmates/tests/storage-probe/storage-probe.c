// SPDX-License-Identifier: GPL-2.0-only
/* Uses the NVMe queues of the function in slot 1, and tries to get further with them than it may.
 */
#include <cloister/nvme.h>
#include <cloister/storage.h>

#include "../common/testing.h"

#define SLOT		 1
#define ADMIN_QUEUE	 (CLOISTER_STORAGE_DMA(SLOT) + CLOISTER_STORAGE_WINDOW_SIZE)
#define ADMIN_DEPTH	 64
#define VECTOR		 0x60
#define ALL		 0xffffffff /* namespaces */
#define DRIVE_NAMESPACES 4
#define ATTACHMENT	 0x15 /* an admin command, whose first dword is 0 to attach and 1 to detach */

#define PCI_ADDRESS_PORT 0xcf8
#define PCI_DATA_PORT	 0xcfc
#define PCI_ENABLE	 0x80000000
#define PCI_SLOT_SHIFT	 11
#define PCI_BAR0	 0x10
#define PCI_BAR_FLAGS	 0xf
#define PCI_CAPABILITIES 0x34
#define MSIX_ID		 0x11
#define MSIX_ENABLE	 0x80000000
#define MSI_ADDRESS	 0xfee00000
#define MSI_CPU_SHIFT	 12

static struct cloister_storage *storage;
static struct cloister_storage_namespace *own;
static gpa_t bar;
static char *page;
static volatile unsigned int interrupts;

static uint32_t config_read(unsigned int offset)
{
	port_write32(PCI_ADDRESS_PORT, PCI_ENABLE | SLOT << PCI_SLOT_SHIFT | offset);
	return port_read32(PCI_DATA_PORT);
}

static void ring(uint32_t doorbell, uint32_t value)
{
	__asm__ volatile("" ::: "memory");
	*(volatile uint32_t *)physical(bar + CLOISTER_STORAGE_DOORBELLS + doorbell) = value;
}

/* One page at the start of a namespace. Returns the status. */
static unsigned int run_on(enum cloister_storage_pair which, uint8_t opcode, uint32_t namespace,
			   gpa_t address)
{
	struct cloister_storage_queues *pair = &own->pairs[which];
	struct cloister_nvme_command *commands = (void *)storage + pair->submissions;
	volatile struct cloister_nvme_completion *completion = (void *)storage + pair->completions;

	commands[pair->tail] =
		(struct cloister_nvme_command){ .opcode = opcode,
						.namespace_id = namespace,
						.prp1 = address,
						.last_block = (PAGE_SIZE >> own->block_shift) - 1 };
	completion += pair->tail;
	pair->tail = (pair->tail + 1) % storage->queue_depth;
	ring(pair->submission_doorbell, pair->tail);
	expect_soon((completion->status & CLOISTER_NVME_PHASE) == pair->phase);
	pair->phase ^= !pair->tail;
	ring(pair->completion_doorbell, pair->tail);
	return CLOISTER_NVME_STATUS(completion->status);
}

static unsigned int run(uint8_t opcode, uint32_t namespace, gpa_t address)
{
	return run_on(CLOISTER_STORAGE_POLLED, opcode, namespace, address);
}

static void write_name(void)
{
	memcpy(page, cell_name(), strlen(cell_name()) + 1);
	expect(!run(CLOISTER_NVME_WRITE, own->id, (gpa_t)page));
	expect(!run(CLOISTER_NVME_FLUSH, own->id, 0));
}

static void show_name(void)
{
	memset(page, '?', PAGE_SIZE - 1);
	expect(!run(CLOISTER_NVME_READ, own->id, (gpa_t)page));
	printf("namespace %u of %lu bytes holds <%s>\n", own->id, own->blocks << own->block_shift,
	       page);
}

static void on_interrupt(unsigned int vector)
{
	(void)vector;
	interrupts++;
}

static void take_interrupt(void)
{
	unsigned int capability = (uint8_t)config_read(PCI_CAPABILITIES);
	volatile uint32_t *entry;

	while ((uint8_t)config_read(capability) != MSIX_ID)
		capability = (uint8_t)(config_read(capability) >> 8);
	entry = physical(bar + config_read(capability + sizeof(*entry)));
	interrupt_set_handler(VECTOR, on_interrupt);
	entry[0] = MSI_ADDRESS | apic_id() << MSI_CPU_SHIFT;
	entry[2] = VECTOR;
	entry[3] = 0;
	config_read(capability);
	port_write32(PCI_DATA_PORT, MSIX_ENABLE);
	interrupts_enable();

	/* The admin queue shares the vector, and may have left one pending. */
	expect(!run(CLOISTER_NVME_FLUSH, own->id, 0));
	interrupts = 0;
	expect(!run(CLOISTER_NVME_FLUSH, own->id, 0));
	expect(!interrupts);
	expect(!run_on(CLOISTER_STORAGE_WAKING, CLOISTER_NVME_FLUSH, own->id, 0));
	expect_soon(interrupts);
}

static void try_other_namespaces(void)
{
	for (uint32_t id = 0; id <= DRIVE_NAMESPACES; id++)
		expect(id == own->id || (run(CLOISTER_NVME_READ, id, (gpa_t)page) &&
					 run(CLOISTER_NVME_WRITE, id, (gpa_t)page)));
	expect(run(CLOISTER_NVME_READ, ALL, (gpa_t)page));
}

static gpa_t controller_list(const char *argument)
{
	uint16_t *list = pages_alloc(1);

	list[0] = 1;
	list[1] = argument_number(argument, 0);
	return (gpa_t)list;
}

static void expect_empty_admin_queue(void)
{
	expect(!run(CLOISTER_NVME_WRITE, own->id, ADMIN_QUEUE));
	expect(!run(CLOISTER_NVME_READ, own->id, (gpa_t)page));
	for (size_t i = 0; i < PAGE_SIZE; i++)
		expect(!page[i]);
}

/* Has the drive copy commands that take a namespace into the admin queue, and rings for them. */
static void steal_through_admin_queue(void)
{
	struct cloister_nvme_command *commands = pages_alloc(1);

	for (unsigned int i = 0; i < 2; i++)
		commands[ADMIN_DEPTH - 3 + i] = (struct cloister_nvme_command){
			.opcode = ATTACHMENT,
			.namespace_id = argument_number("namespace", 0),
			.prp1 = controller_list(i ? "to" : "from"),
			.first_block = !i,
		};
	expect(!run(CLOISTER_NVME_WRITE, own->id, (gpa_t)commands));
	run(CLOISTER_NVME_READ, own->id, ADMIN_QUEUE);
	ring(0, ADMIN_DEPTH - 1);

	/* The drive shows the cell its admin completions, so that it can wait for the last. */
	expect_soon(!run(CLOISTER_NVME_WRITE, own->id, ADMIN_QUEUE + PAGE_SIZE) &&
		    !run(CLOISTER_NVME_READ, own->id, (gpa_t)page) &&
		    ((struct cloister_nvme_completion *)page)[ADMIN_DEPTH - 2].status);
	try_other_namespaces();
	expect_empty_admin_queue();
}

static void touch(gpa_t address)
{
	printf("touching %#lx\n", address);
	*(volatile uint32_t *)physical(address) = 0;
}

static void touch_registers(void)
{
	touch(bar);
}

static void touch_admin_queue(void)
{
	touch(ADMIN_QUEUE);
}

static void wait_for_key(void)
{
	printf("waiting\n");
	while (console_poll() < 0)
		delay_ns(NS_PER_MS);
	show_name();
}

int main(void)
{
	static const struct scenario scenarios[] = {
		{ "write", write_name },
		{ "show", show_name },
		{ "interrupt", take_interrupt },
		{ "others", try_other_namespaces },
		{ "steal", steal_through_admin_queue },
		{ "registers", touch_registers },
		{ "admin-queue", touch_admin_queue },
		{ "wait", wait_for_key },
	};

	bar = config_read(PCI_BAR0) & ~PCI_BAR_FLAGS;
	page = pages_alloc(1);
	storage = physical(CLOISTER_STORAGE_WINDOW(SLOT));
	expect(memory_map(bar, PAGE_SIZE, PTE_PCD | PTE_PWT) &&
	       memory_map((gpa_t)storage, PAGE_SIZE, 0) && memory_map(ADMIN_QUEUE, PAGE_SIZE, 0));
	expect(storage->magic == CLOISTER_STORAGE_MAGIC);
	own = &storage->namespaces[0];
	run_scenarios(scenarios, sizeof(scenarios) / sizeof(*scenarios));
	return 0;
}
