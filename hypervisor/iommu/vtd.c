// SPDX-License-Identifier: GPL-2.0-only
/* Intel VT-d, in legacy mode. Section numbers are those of its specification, revision 4.1. */
#include "iommu/unit.h"

/* Registers, 11.4. */
enum {
	CAP = 0x08,
	ECAP = 0x10,
	GCMD = 0x18,
	GSTS = 0x1c,
	RTADDR = 0x20,
	FSTS = 0x34,
	FECTL = 0x38,
	FEDATA = 0x3c,
	FEADDR = 0x40,
	FEUADDR = 0x44,
	PMEN = 0x64,
	IQT = 0x88,
	IQA = 0x90,
	IRTA = 0xb8,
};

#define CAP_ND		    MASK(2, 0)
#define CAP_RWBF	    BIT(4)
#define CAP_PMR		    MASK(6, 5)
#define CAP_SAGAW_39	    BIT(9)
#define CAP_SAGAW_48	    BIT(10)
#define CAP_FRO		    MASK(33, 24)
#define CAP_SLLPS_2M	    BIT(34)
#define CAP_NFR		    MASK(47, 40)
#define ECAP_C		    BIT(0)
#define ECAP_QI		    BIT(1)
#define ECAP_IR		    BIT(3)
#define ECAP_EIM	    BIT(4)
#define ECAP_SC		    BIT(7)
#define GCMD_TE		    BIT(31)
#define GCMD_SRTP	    BIT(30)
#define GCMD_QIE	    BIT(26)
#define GCMD_IRE	    BIT(25)
#define GCMD_SIRTP	    BIT(24)
#define GCMD_CFI	    BIT(23)
#define GCMD_LASTING	    (GCMD_TE | GCMD_QIE | GCMD_IRE | GCMD_CFI)
#define FSTS_PFO	    BIT(0)
#define FSTS_PPF	    BIT(1)
#define FSTS_ERRORS	    (FSTS_PFO | MASK(6, 4))
#define FECTL_IM	    BIT(31)
#define FEADDR_DESTINATION  MASK(19, 12)
#define FEUADDR_DESTINATION MASK(31, 8)
#define PMEN_PRS	    BIT(0)
#define IRTA_EIME	    BIT(11)

/* Fault records, 11.4.7.6. */
#define FAULT_INDEX	  MASK(63, 48)
#define FAULT_SID	  MASK(15, 0)
#define FAULT_REASON	  MASK(39, 32)
#define FAULT_T1_READ	  BIT(62)
#define FAULT_F		  BIT(63)
#define INTERRUPT_REASONS ((struct range){ 0x20, 0x30 })

/* Table entries, chapter 9. */
#define PRESENT		    BIT(0)
#define CONTEXT_AW	    MASK(2, 0)
#define CONTEXT_DID	    MASK(23, 8)
#define SL_R		    BIT(0)
#define SL_W		    BIT(1)
#define SL_PS		    BIT(7)
#define SL_SNP		    BIT(11)
#define IRTE_TM		    BIT(4)
#define IRTE_V		    MASK(23, 16)
#define IRTE_DST	    MASK(63, 32)
#define IRTE_SVT_VERIFY_SID BIT(18)

/* A remappable message, 5.1.5.2. */
#define MESSAGE_REMAPPABLE BIT(4)
#define MESSAGE_HANDLE	   MASK(19, 5)
#define MESSAGE_HANDLE_15  BIT(2)
#define HANDLE_15	   BIT(15)

/* Invalidation descriptors, 6.5.2. */
#define INVALIDATE_CONTEXT 1
#define INVALIDATE_IOTLB   2
#define INVALIDATE_IEC	   4
#define INVALIDATE_WAIT	   5

#define SCOPE_GLOBAL   PLACE(1, MASK(5, 4))
#define SCOPE_DOMAIN   PLACE(2, MASK(5, 4))
#define SCOPE_DEVICE   PLACE(3, MASK(5, 4))
#define IOTLB_DRAIN    MASK(7, 6)
#define DESCRIPTOR_DID MASK(31, 16)
#define DESCRIPTOR_SID MASK(47, 32)
#define IEC_BY_INDEX   BIT(4)
#define IEC_IIDX       MASK(47, 32)
#define WAIT_SW	       BIT(5)
#define WAIT_DATA      MASK(63, 32)

#define BUSES 256

struct devices {
	struct wide buses[BUSES];
	struct wide contexts[REQUESTERS];
};

_Static_assert(sizeof(struct devices) == VTD_DEVICES_SIZE, "the loader reserves enough");

/* Of all units. */
static uint64_t common_cap = UINT64_MAX, common_ecap = UINT64_MAX;

static void publish(const void *start, size_t size)
{
	if (!(common_ecap & ECAP_C))
		cache_write_back(start, size);
}

static struct paging_format format = { .leaf = SL_R,
				       .branch = SL_R | SL_W,
				       .writable = SL_W,
				       .large = SL_PS,
				       .publish = publish,
				       .largest_leaf = LEVEL_PAGE };

static const char *probe(const struct unit *unit)
{
	uint64_t cap = read64(unit, CAP), ecap = read64(unit, ECAP);

	common_cap &= cap;
	common_ecap &= ecap;
	/* With SNP, a device cannot ask to bypass the caches. */
	format.leaf = SL_R | (common_ecap & ECAP_SC ? SL_SNP : 0);
	if (cap == UINT64_MAX)
		return "does not answer";
	if (!(ecap & ECAP_QI) || cap & CAP_RWBF)
		return "is too old for queued invalidation alone";
	if (!(cap & CAP_SLLPS_2M) || !(common_cap & (CAP_SAGAW_39 | CAP_SAGAW_48)))
		return "lacks 2 MiB pages in three or four levels";
	iommu_levels = common_cap & CAP_SAGAW_48 ? LEVEL_TOP : LEVEL_GIB;
	iommu_domains = MIN(iommu_domains, BIT(4 + 2 * FIELD(cap, CAP_ND)));
	iommu_remaps_interrupts &= ecap & ECAP_IR && ecap & ECAP_EIM;
	return NULL;
}

static struct wide context_for(uint16_t domain, const struct page_table *table)
{
	return (struct wide){ own_address(table->top) | PRESENT,
			      PLACE(table->levels - LEVEL_PAGE, CONTEXT_AW) |
				      PLACE(domain, CONTEXT_DID) };
}

static void *make_devices(uint32_t segment)
{
	struct devices *devices = frames_take(&root_cell.frames, sizeof(*devices));

	(void)segment;
	for (unsigned int id = 0; id < REQUESTERS; id++)
		devices->contexts[id] = context_for(ROOT_DOMAIN, root_cell.dma);
	for (unsigned int bus = 0; bus < BUSES; bus++)
		devices->buses[bus].low =
			own_address(&devices->contexts[PLACE(bus, ID_BUS)]) | PRESENT;
	publish(devices, sizeof(*devices));
	return devices;
}

static void run(struct unit *unit, const struct wide *commands, size_t count)
{
	unit_run(unit, IQT, commands, count,
		 (struct wide){ INVALIDATE_WAIT | WAIT_SW | PLACE(1, WAIT_DATA),
				own_address(unit->done) });
}

static void run_in_segment(uint32_t id, const struct wide *commands, size_t count)
{
	for_each_unit()
		if (unit->found->segment == FIELD(id, ID_SEGMENT))
			run(unit, commands, count);
}

/* One at a time, 11.4.4.1. */
static void command(const struct unit *unit, uint32_t bit, bool on)
{
	uint32_t others = read32(unit, GSTS) & GCMD_LASTING & ~bit;

	write32(unit, GCMD, others | (on ? bit : 0));
	unit_await(unit, GSTS, bit, on ? bit : 0);
}

static void enable(struct unit *unit)
{
	const struct wide invalidate_all[] = {
		{ INVALIDATE_CONTEXT | SCOPE_GLOBAL, 0 },
		{ INVALIDATE_IOTLB | SCOPE_GLOBAL | IOTLB_DRAIN, 0 },
		{ INVALIDATE_IEC, 0 },
	};

	/* Firmware that guards against DMA before boot may have left any of this on. */
	write32(unit, FECTL, FECTL_IM);
	command(unit, GCMD_TE, false);
	command(unit, GCMD_IRE, false);
	command(unit, GCMD_QIE, false);
	write32(unit, FSTS, FSTS_ERRORS);

	write32(unit, IQT, 0);
	write64(unit, IQA, own_address(unit->queue));
	command(unit, GCMD_QIE, true);
	write64(unit, RTADDR, own_address(unit->devices));
	command(unit, GCMD_SRTP, true);
	if (iommu_remaps_interrupts) {
		write64(unit, IRTA,
			own_address(unit->interrupts) | IRTA_EIME |
				(__builtin_ctz(interrupt_entries(&machine)) - 1));
		command(unit, GCMD_SIRTP, true);
	}
	run(unit, invalidate_all, COUNT(invalidate_all) - !iommu_remaps_interrupts);
	command(unit, GCMD_TE, true);
	if (iommu_remaps_interrupts) {
		/* EIME alone blocks messages in the compatibility format, and so does this (5.1.4).
		 */
		command(unit, GCMD_CFI, false);
		command(unit, GCMD_IRE, true);
	}
	if (read64(unit, CAP) & CAP_PMR) {
		write32(unit, PMEN, 0);
		unit_await(unit, PMEN, PMEN_PRS, 0);
	}
}

static struct wide invalidate_domain(uint16_t domain)
{
	return (struct wide){
		INVALIDATE_IOTLB | SCOPE_DOMAIN | IOTLB_DRAIN | PLACE(domain, DESCRIPTOR_DID), 0
	};
}

static void invalidate_context(uint32_t id, uint16_t cached_domain, uint16_t domain)
{
	const struct wide commands[] = {
		{ INVALIDATE_CONTEXT | SCOPE_DEVICE | PLACE(cached_domain, DESCRIPTOR_DID) |
			  PLACE(id, DESCRIPTOR_SID),
		  0 },
		invalidate_domain(domain),
	};

	run_in_segment(id, commands, COUNT(commands));
}

/* The entry is absent while it changes, so that the unit never reads half of each. */
static void attach(uint32_t id, uint16_t domain, const struct page_table *table)
{
	struct devices *devices = unit_for(id)->devices;
	struct wide *context = &devices->contexts[FIELD(id, ID_REQUESTER)];
	uint16_t old_domain = FIELD(context->high, CONTEXT_DID);

	if (context->low & PRESENT) {
		STORE(context->low, 0);
		publish(context, sizeof(*context));
		invalidate_context(id, old_domain, old_domain);
	}
	if (domain != BLOCKED_DOMAIN) {
		STORE(context->high, context_for(domain, table).high);
		STORE(context->low, context_for(domain, table).low);
		publish(context, sizeof(*context));
		/* A unit in caching mode keeps absent entries under domain 0 (6.1). */
		invalidate_context(id, BLOCKED_DOMAIN, domain);
	}
}

static void flush(uint16_t domain)
{
	struct wide invalidate = invalidate_domain(domain);

	for_each_unit()
		run(unit, &invalidate, 1);
}

static struct message route(const struct interrupts *interrupts, unsigned int index,
			    struct route to)
{
	uint32_t handle = interrupts->first + index;
	struct wide *entry = &unit_for(interrupts->source)->interrupts[handle];
	struct wide invalidate = { INVALIDATE_IEC | IEC_BY_INDEX | PLACE(handle, IEC_IIDX), 0 };

	STORE(entry->high, IRTE_SVT_VERIFY_SID | FIELD(interrupts->source, ID_REQUESTER));
	STORE(entry->low, to.valid ? PRESENT | (to.level_triggered ? IRTE_TM : 0) |
					     PLACE(to.vector, IRTE_V) | PLACE(to.apic_id, IRTE_DST)
				   : 0);
	publish(entry, sizeof(*entry));
	run_in_segment(interrupts->source, &invalidate, 1);

	/* The unit ignores the data, but an IO-APIC matches an EOI against it (5.1.5.1). */
	return (struct message){ MESSAGE_BASE | MESSAGE_REMAPPABLE | PLACE(handle, MESSAGE_HANDLE) |
					 (handle & HANDLE_15 ? MESSAGE_HANDLE_15 : 0),
				 to.level_triggered ? to.vector : 0 };
}

static void set_notify(struct unit *unit, uint8_t vector)
{
	write32(unit, FECTL, FECTL_IM);
	write32(unit, FEDATA, vector);
	write32(unit, FEADDR, MESSAGE_BASE | PLACE(machine.boot_cpu, FEADDR_DESTINATION));
	write32(unit, FEUADDR, machine.boot_cpu & FEUADDR_DESTINATION);
	write32(unit, FECTL, vector ? 0 : FECTL_IM);
}

static void collect_record(const struct unit *unit, unsigned int offset)
{
	uint64_t high = read64(unit, offset + sizeof(uint64_t)), low;

	if (!(high & FAULT_F))
		return;
	low = read64(unit, offset);
	write32(unit, offset + sizeof(struct wide) - sizeof(uint32_t), FAULT_F >> 32);
	if (range_holds(INTERRUPT_REASONS, FIELD(high, FAULT_REASON), 1))
		iommu_fault(unit, FIELD(high, FAULT_SID), FAULT_INTERRUPT, FIELD(low, FAULT_INDEX));
	else
		iommu_fault(unit, FIELD(high, FAULT_SID),
			    high & FAULT_T1_READ ? FAULT_READ : FAULT_WRITE,
			    ROUND_DOWN(low, FRAME_SIZE));
}

static void collect_faults(struct unit *unit)
{
	uint64_t cap;

	if (!(read32(unit, FSTS) & (FSTS_PPF | FSTS_PFO)))
		return;
	cap = read64(unit, CAP);
	for (unsigned int i = 0; i <= FIELD(cap, CAP_NFR); i++)
		collect_record(unit, (FIELD(cap, CAP_FRO) + i) * sizeof(struct wide));
	write32(unit, FSTS, FSTS_PFO);
}

const struct iommu vtd = {
	.name = "vt-d",
	.format = &format,
	.longest_run = 2048,
	.probe = probe,
	.make_devices = make_devices,
	.enable = enable,
	.attach = attach,
	.flush = flush,

	.route = route,
	.set_notify = set_notify,
	.collect_faults = collect_faults,
};
