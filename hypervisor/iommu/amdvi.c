// SPDX-License-Identifier: GPL-2.0-only
/* AMD-Vi. Section numbers are those of AMD's IOMMU specification, document 48882. */
#include "iommu/unit.h"

/* Registers, 3.4. */
enum {
	DEVICE_TABLE_BASE = 0x00,
	COMMAND_BASE = 0x08,
	EVENT_BASE = 0x10,
	CONTROL = 0x18,
	EXCLUSION_BASE = 0x20,
	FEATURES = 0x30,
	XT_INTERRUPT = 0x170,
	COMMAND_HEAD = 0x2000,
	COMMAND_TAIL = 0x2008,
	EVENT_HEAD = 0x2010,
	EVENT_TAIL = 0x2018,
	STATUS = 0x2020,
};

#define RING_OF_ONE_FRAME      PLACE(8, MASK(59, 56))
#define CONTROL_IOMMU_EN       BIT(0)
#define CONTROL_HT_TUN_EN      BIT(1)
#define CONTROL_EVENT_LOG_EN   BIT(2)
#define CONTROL_EVENT_INT_EN   BIT(3)
#define CONTROL_INV_TIMEOUT_1S PLACE(4, MASK(7, 5))
#define CONTROL_PASS_PW	       BIT(8)
#define CONTROL_RES_PASS_PW    BIT(9)
#define CONTROL_COHERENT       BIT(10)
#define CONTROL_ISOC	       BIT(11)
#define CONTROL_CMD_BUF_EN     BIT(12)
#define CONTROL_GA_EN	       BIT(17)
#define CONTROL_XT_EN	       BIT(50)
#define CONTROL_INT_CAP_XT_EN  BIT(51)
#define FEATURE_XT	       BIT(2)
#define FEATURE_IA	       BIT(6)
#define FEATURE_GA	       BIT(7)
#define XT_DESTINATION	       MASK(31, 8)
#define XT_VECTOR	       MASK(39, 32)
#define STATUS_EVENT_OVERFLOW  BIT(0)
#define STATUS_EVENT_LOG_INT   BIT(1)

/* What the IVRS table asks for: of a unit, and of a device (5.2.2). */
#define IVHD_HT_TUN_EN	 BIT(0)
#define IVHD_PASS_PW	 BIT(1)
#define IVHD_RES_PASS_PW BIT(2)
#define IVHD_ISOC	 BIT(3)
#define IVHD_PASSES	 MASK(2, 0) /* INITPass, EIntPass, NMIPass */
#define IVHD_SYS_MGT	 MASK(5, 4)
#define IVHD_LINT_PASSES MASK(7, 6)

/* A device table entry, 2.2.2.1, by its words. The first is much like a page-table entry, 2.2.3. */
struct device {
	uint64_t translation, domain, interrupts, reserved;
};

_Static_assert(REQUESTERS * sizeof(struct device) == AMDVI_DEVICES_SIZE,
	       "the loader reserves enough");

#define PRESENT		  BIT(0)
#define DTE_TV		  BIT(1)
#define NEXT_LEVEL	  MASK(11, 9)
#define PTE_FC		  BIT(60)
#define MAY_READ	  BIT(61)
#define MAY_WRITE	  BIT(62)
#define DTE_DOMAIN	  MASK(15, 0)
#define DTE_SYS_MGT	  MASK(41, 40)
#define DTE_IV		  BIT(0)
#define DTE_INT_TAB_LEN	  MASK(4, 1)
#define DTE_PASSES	  MASK(58, 56)
#define DTE_INT_CTL_REMAP BIT(61) /* without it, interrupts are aborted */
#define DTE_LINT_PASSES	  MASK(63, 62)

/* The 128-bit interrupt entry, 2.2.5. */
#define IRTE_REMAP_EN	 BIT(0)
#define IRTE_DESTINATION MASK(31, 8)

/* Commands, 2.4, and events, 2.5. */
#define COMPLETION_WAIT	      1
#define INVALIDATE_DEVICE     2
#define INVALIDATE_PAGES      3
#define INVALIDATE_INTERRUPTS 5
#define INVALIDATE_ALL	      8

#define IO_PAGE_FAULT	       2
#define INVALID_DEVICE_REQUEST 8

#define CODE		    MASK(63, 60)
#define WAIT_STORE	    BIT(0)
#define PAGES_DOMAIN	    MASK(47, 32)
#define ALL_PAGES	    0x7ffffffffffff003ULL /* with S and PDE */
#define EVENT_I		    BIT(51)
#define EVENT_RW	    BIT(53)
#define INTERRUPT_ADDRESSES ((struct range){ 0xfdf8000000, 0xfdf9000000 })

/* FC keeps a device from bypassing the caches. */
static const struct paging_format format = { .leaf = PRESENT | PTE_FC | MAY_READ,
					     .branch = PRESENT | MAY_READ | MAY_WRITE,
					     .writable = MAY_WRITE,
					     .next_level = NEXT_LEVEL,
					     .largest_leaf = LEVEL_PAGE };

static const char *probe(const struct unit *unit)
{
	uint64_t features = read64(unit, FEATURES);

	if (features == UINT64_MAX)
		return "does not answer";
	if (!(features & FEATURE_IA))
		return "is too old to invalidate all that it has cached";
	iommu_remaps_interrupts &= features & FEATURE_GA && features & FEATURE_XT;
	return NULL;
}

/* With no table, and so with no rights, it blocks. */
static uint64_t translation_for(const struct page_table *table)
{
	return PRESENT | DTE_TV |
	       (table ? paging_branch(&format, own_address(table->top), table->levels + 1) : 0);
}

/* A cell's function never has these: they would let it send INIT or NMI. */
static void apply_firmware_flags(struct device *device, uint32_t flags)
{
	device->domain |= PLACE(FIELD(flags, IVHD_SYS_MGT), DTE_SYS_MGT);
	device->interrupts |= PLACE(FIELD(flags, IVHD_PASSES), DTE_PASSES) |
			      PLACE(FIELD(flags, IVHD_LINT_PASSES), DTE_LINT_PASSES);
}

static void *make_devices(uint32_t segment)
{
	struct device *devices = frames_take(&root_cell.frames, AMDVI_DEVICES_SIZE);

	for (unsigned int id = 0; id < REQUESTERS; id++)
		devices[id] = (struct device){ translation_for(root_cell.dma), ROOT_DOMAIN,
					       iommu_remaps_interrupts ? DTE_IV : 0, 0 };
	for (const struct id_range *ids = machine.id_ranges;
	     ids < machine.id_ranges + machine.id_range_count; ids++)
		for (uint64_t id = ids->first; ids->flags && id <= ids->last; id++)
			if (FIELD(id, ID_SEGMENT) == segment)
				apply_firmware_flags(&devices[FIELD(id, ID_REQUESTER)], ids->flags);
	return devices;
}

static void run(struct unit *unit, const struct wide *commands, size_t count)
{
	unit_run(unit, COMMAND_TAIL, commands, count,
		 (struct wide){ PLACE(COMPLETION_WAIT, CODE) | own_address(unit->done) | WAIT_STORE,
				1 });
}

static struct wide for_device(unsigned int code, uint32_t id)
{
	return (struct wide){ PLACE(code, CODE) | FIELD(id, ID_REQUESTER), 0 };
}

static struct wide invalidate_domain(uint16_t domain)
{
	return (struct wide){ PLACE(INVALIDATE_PAGES, CODE) | PLACE(domain, PAGES_DOMAIN),
			      ALL_PAGES };
}

static void run_everywhere(const struct wide *commands, size_t count)
{
	for_each_unit()
		run(unit, commands, count);
}

static void change_control(const struct unit *unit, uint64_t bits, bool on)
{
	uint64_t control = read64(unit, CONTROL);

	write64(unit, CONTROL, on ? control | bits : control & ~bits);
}

static void enable(struct unit *unit)
{
	struct wide invalidate_all = { PLACE(INVALIDATE_ALL, CODE), 0 };
	uint32_t flags = unit->found->flags;

	write64(unit, CONTROL, 0);
	write64(unit, EXCLUSION_BASE, 0); /* or any device could pass there */
	write64(unit, DEVICE_TABLE_BASE,
		own_address(unit->devices) | (AMDVI_DEVICES_SIZE / FRAME_SIZE - 1));
	write64(unit, COMMAND_BASE, own_address(unit->queue) | RING_OF_ONE_FRAME);
	write64(unit, EVENT_BASE, own_address(unit->events) | RING_OF_ONE_FRAME);
	for (unsigned int pointer = COMMAND_HEAD; pointer <= EVENT_TAIL;
	     pointer += sizeof(uint64_t))
		write64(unit, pointer, 0);

	change_control(unit,
		       CONTROL_COHERENT | CONTROL_INV_TIMEOUT_1S | CONTROL_CMD_BUF_EN |
			       CONTROL_EVENT_LOG_EN |
			       (flags & IVHD_HT_TUN_EN ? CONTROL_HT_TUN_EN : 0) |
			       (flags & IVHD_PASS_PW ? CONTROL_PASS_PW : 0) |
			       (flags & IVHD_RES_PASS_PW ? CONTROL_RES_PASS_PW : 0) |
			       (flags & IVHD_ISOC ? CONTROL_ISOC : 0) |
			       (iommu_remaps_interrupts
					? CONTROL_GA_EN | CONTROL_XT_EN | CONTROL_INT_CAP_XT_EN
					: 0),
		       true);
	change_control(unit, CONTROL_IOMMU_EN, true);
	run(unit, &invalidate_all, 1);
}

static struct device *device_of(uint32_t id)
{
	return (struct device *)unit_for(id)->devices + FIELD(id, ID_REQUESTER);
}

/* It blocks while the domain changes, so that the unit never pairs one's table with the other's id.
 */
static void attach(uint32_t id, uint16_t domain, const struct page_table *table)
{
	struct device *device = device_of(id);
	struct wide commands[] = { for_device(INVALIDATE_DEVICE, id),
				   invalidate_domain(FIELD(device->domain, DTE_DOMAIN)) };

	STORE(device->translation, translation_for(NULL));
	STORE(device->interrupts, device->interrupts & ~(DTE_PASSES | DTE_LINT_PASSES));
	run_everywhere(commands, COUNT(commands));

	STORE(device->domain, domain);
	STORE(device->translation, translation_for(table));
	commands[1] = invalidate_domain(domain);
	run_everywhere(commands, COUNT(commands));
}

static void flush(uint16_t domain)
{
	struct wide invalidate = invalidate_domain(domain);

	run_everywhere(&invalidate, 1);
}

/* Each source has a table of its own, which is all the source check that it takes. */
static void attach_interrupts(const struct interrupts *interrupts)
{
	struct device *device = device_of(interrupts->source);
	uint64_t word = DTE_IV | (device->interrupts & (DTE_PASSES | DTE_LINT_PASSES));
	struct wide commands[] = { for_device(INVALIDATE_DEVICE, interrupts->source),
				   for_device(INVALIDATE_INTERRUPTS, interrupts->source) };

	if (interrupts->table_count)
		word |= DTE_INT_CTL_REMAP |
			PLACE(__builtin_ctz(interrupts->table_count), DTE_INT_TAB_LEN) |
			own_address(
				&unit_for(interrupts->source)->interrupts[interrupts->table_first]);
	STORE(device->interrupts, word);
	run_everywhere(commands, COUNT(commands));
}

/* Everything arrives as an edge: an IO-APIC holds the index, so the APIC's EOI would not match. */
static struct message route(const struct interrupts *interrupts, unsigned int index,
			    struct route to)
{
	struct wide *entry = &unit_for(interrupts->source)->interrupts[interrupts->first + index];
	struct wide invalidate = for_device(INVALIDATE_INTERRUPTS, interrupts->source);

	if (to.valid)
		STORE(entry->high, to.vector);
	STORE(entry->low, to.valid ? IRTE_REMAP_EN | PLACE(to.apic_id, IRTE_DESTINATION) : 0);
	run_everywhere(&invalidate, 1);
	return (struct message){ MESSAGE_BASE,
				 interrupts->first + index - interrupts->table_first };
}

/* Without XT the interrupt would need the unit's MSI capability; its faults then wait for root. */
static void set_notify(struct unit *unit, uint8_t vector)
{
	if (!iommu_remaps_interrupts)
		return;
	write64(unit, XT_INTERRUPT,
		PLACE(machine.boot_cpu, XT_DESTINATION) | PLACE(vector, XT_VECTOR));
	change_control(unit, CONTROL_EVENT_INT_EN, vector);
}

static void report(const struct unit *unit, struct wide event)
{
	unsigned int code = FIELD(event.low, CODE);

	if (code != IO_PAGE_FAULT && code != INVALID_DEVICE_REQUEST) {
		if (log_allows(&hypervisor.log_limit))
			log_line("amd-vi: event 0x%016lx 0x%016lx", event.low, event.high);
	} else if ((code == IO_PAGE_FAULT && event.low & EVENT_I) ||
		   range_holds(INTERRUPT_ADDRESSES, event.high, 1)) {
		iommu_fault(unit, event.low, FAULT_INTERRUPT, event.high);
	} else {
		iommu_fault(unit, event.low, event.low & EVENT_RW ? FAULT_WRITE : FAULT_READ,
			    event.high);
	}
}

static void collect_faults(struct unit *unit)
{
	uint32_t status = read32(unit, STATUS);
	size_t head, tail;

	write32(unit, STATUS, STATUS_EVENT_LOG_INT);
	head = read32(unit, EVENT_HEAD) / sizeof(struct wide) % QUEUE_LENGTH;
	tail = read32(unit, EVENT_TAIL) / sizeof(struct wide) % QUEUE_LENGTH;
	for (; head != tail; head = (head + 1) % QUEUE_LENGTH)
		report(unit, unit->events[head]);
	write32(unit, EVENT_HEAD, head * sizeof(struct wide));

	if (status &
	    STATUS_EVENT_OVERFLOW) { /* which stops the log until it is restarted (2.5.1) */
		change_control(unit, CONTROL_EVENT_LOG_EN, false);
		write32(unit, STATUS, STATUS_EVENT_OVERFLOW);
		change_control(unit, CONTROL_EVENT_LOG_EN, true);
	}
}

const struct iommu amdvi = {
	.name = "amd-vi",
	.format = &format,
	.longest_run = 512, /* higher indices would spell other delivery modes */
	.probe = probe,
	.make_devices = make_devices,
	.enable = enable,
	.attach = attach,
	.flush = flush,
	.attach_interrupts = attach_interrupts,
	.route = route,
	.set_notify = set_notify,
	.collect_faults = collect_faults,
};
