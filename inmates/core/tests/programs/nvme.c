// SPDX-License-Identifier: GPL-2.0-only
/*
 * Drives an NVMe controller's admin queue by MSI-X, for ever, looking at the queue only after an
 * interrupt. First it checks that the controller can write only where a DMA window is open.
 */
#include <linux/pci_regs.h>
#include "family.h"

#define SLOT	      1
#define DEPTH	      2
#define LOST_AFTER_NS (60 * NS_PER_SECOND)

#define NVME_ENABLE	      1
#define NVME_READY	      1
#define NVME_IDENTIFY	      6
#define NVME_ABOUT_CONTROLLER 1
#define NVME_PHASE	      0x10000

struct controller {
	uint32_t capabilities[2], version, mask_set, mask_clear, configuration, reserved, status;
	uint32_t reset, queue_sizes;
	uint64_t submissions, completions;
	char unused[0x1000 - 0x38];
	uint32_t submission_tail, completion_head; /* with a doorbell stride of 0 */
};

struct command {
	uint32_t opcode, namespace;
	uint64_t unused[2], data[2];
	uint32_t words[6];
};

struct queues {
	struct command submissions[DEPTH] __attribute__((aligned(PAGE_SIZE)));
	uint32_t completions[DEPTH][4] __attribute__((aligned(PAGE_SIZE)));
};

static volatile struct controller *controller;
static volatile struct queues *queues;
static volatile uint32_t interrupts;
static uint64_t commands;

static uint32_t config_read(uint32_t offset, uint32_t bytes)
{
	uint32_t value;

	EXPECT_OK(core_io_read(CORE_CALL_CONFIG, CAP_FUNCTION(SLOT), offset, bytes, &value));
	return value;
}

static void config_write16(uint32_t offset, uint16_t value)
{
	EXPECT_OK(
		core_io_write(CORE_CALL_CONFIG, CAP_FUNCTION(SLOT), offset, sizeof(value), value));
}

static void enable_interrupt(void)
{
	uint32_t msix = config_read(PCI_CAPABILITY_LIST, 1), table;

	while (msix && config_read(msix + PCI_CAP_LIST_ID, 1) != PCI_CAP_ID_MSIX)
		msix = config_read(msix + PCI_CAP_LIST_NEXT, 1);
	EXPECT(msix);
	table = config_read(msix + PCI_MSIX_TABLE, sizeof(table));
	config_write16(msix + PCI_MSIX_FLAGS, PCI_MSIX_FLAGS_ENABLE);
	EXPECT_OK(interrupt_attach(CAP_BAR(SLOT, table & PCI_MSIX_TABLE_BIR),
				   table & PCI_MSIX_TABLE_OFFSET, &interrupts));
}

static cap_t open_window(const struct memory *memory)
{
	cap_t window;

	EXPECT_OK(slot_allocate(&window));
	EXPECT_OK(core_open_dma(CAP_FUNCTION(SLOT), memory->frame, CAP_TABLE, window));
	return window;
}

static void start_controller(void)
{
	struct memory registers, memory;

	config_write16(PCI_COMMAND, PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER);
	EXPECT_OK(memory_map_frame(CAP_BAR(SLOT, 0), CORE_READ | CORE_WRITE, &registers));
	EXPECT_OK(memory_allocate(LARGE_PAGE_SIZE, &memory));
	open_window(&memory);
	enable_interrupt();
	controller = registers.start;
	queues = memory.start;

	controller->queue_sizes = (DEPTH - 1) << 16 | (DEPTH - 1);
	controller->submissions = memory.physical + offsetof(struct queues, submissions);
	controller->completions = memory.physical + offsetof(struct queues, completions);
	controller->configuration = NVME_ENABLE;
	while (!(controller->status & NVME_READY))
		sleep_until(clock_now() + NS_PER_MS);
}

/* Says whether the answer, which begins with the vendor's id, got there. */
static bool identify(const struct memory *answer)
{
	unsigned int index = commands % DEPTH;
	uint32_t old_phase = commands / DEPTH % 2 ? NVME_PHASE : 0, seen = interrupts;
	volatile uint16_t *vendor = answer->start;

	*vendor = 0;
	queues->submissions[index] = (struct command){ .opcode = NVME_IDENTIFY,
						       .data = { answer->physical },
						       .words = { NVME_ABOUT_CONTROLLER } };
	controller->submission_tail = ++commands % DEPTH;
	do {
		EXPECT(core_wait(&interrupts, seen, clock_now() + LOST_AFTER_NS) !=
		       CORE_ERROR_TIMEOUT);
		seen = interrupts;
	} while ((queues->completions[index][3] & NVME_PHASE) == old_phase);
	controller->completion_head = commands % DEPTH;
	return *vendor == core_info->functions[SLOT].vendor;
}

int main(int count, char **arguments)
{
	struct memory answer;
	cap_t window;

	(void)count, (void)arguments;
	if (core_view->node)
		return 0;
	start_controller();
	EXPECT_OK(memory_allocate(LARGE_PAGE_SIZE, &answer));
	EXPECT(!identify(&answer));
	window = open_window(&answer);
	EXPECT(identify(&answer));
	EXPECT_OK(core_delete(window));
	EXPECT(!identify(&answer));
	open_window(&answer);

	for (uint32_t reported = 0;;) {
		uint32_t changes = core_view->changes;

		/* The second cannot be one of the interrupts that a move makes up. */
		EXPECT(identify(&answer));
		EXPECT(identify(&answer));
		if (changes != reported)
			printf("served after %u changes\n", reported = changes);
	}
}
