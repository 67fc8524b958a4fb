/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Just enough of a driver for a virtual function of Intel's 82576: one queue each way, and an
 * interrupt for what arrives. The register names are those of its datasheet.
 */
#ifndef EXAMPLES_IGBVF_H
#define EXAMPLES_IGBVF_H

#include <cloister/inmate.h>

#define INTEL	       0x8086
#define INTEL_82576_VF 0x10ca
#define MAC_SIZE       6
#define RING_SIZE      64
#define BUFFER_SIZE    2048

enum igbvf_register {
	VMBMEM = 0x800,
	VFMAILBOX = 0xc40,
	VTEICS = 0x1520,
	VTEIMS = 0x1524,
	VTEIAC = 0x152c,
	VTEICR = 0x1580,
	VTIVAR = 0x1700,
	RECEIVE_QUEUE = 0x2800,
	SRRCTL = 0x280c,
	TRANSMIT_QUEUE = 0x3800,
	/* Within either queue. */
	QUEUE_BASE_LOW = 0x00,
	QUEUE_BASE_HIGH = 0x04,
	QUEUE_LENGTH = 0x08,
	QUEUE_HEAD = 0x10,
	QUEUE_TAIL = 0x18,
	QUEUE_CONTROL = 0x28,
};

#define MAILBOX_REQ		  0x01
#define MAILBOX_ACK		  0x02
#define MAILBOX_VFU		  0x04
#define MAILBOX_PFSTS		  0x10
#define MESSAGE_RESET		  0x01
#define MESSAGE_ACK		  0x80000000
#define IVAR_VALID		  0x80
#define FIRST_INTERRUPT		  0x1
#define QUEUE_ENABLE		  0x02000000
#define SRRCTL_ONE_BUFFER_OR_DROP (0x82000000 | BUFFER_SIZE / 1024)
#define TRANSMIT_ONE_FRAME	  0x2b300000 /* DEXT, RS, IFCS, EOP, and the data type */
#define PAYLOAD_LENGTH_SHIFT	  14
#define DESCRIPTOR_DONE		  0x1

struct descriptor {
	uint64_t address;
	uint32_t low, high; /* their meaning depends on the direction */
};

struct igbvf {
	unsigned int slot;
	volatile char *registers;
	volatile struct descriptor *received, *sent;
	unsigned int next_received, next_sent;
	uint8_t mac[MAC_SIZE];
};

static inline volatile uint32_t *igbvf_register(const struct igbvf *nic, unsigned int offset)
{
	return (volatile uint32_t *)(nic->registers + offset);
}

/* Root's driver answers with the address, and then lets the function's traffic pass. */
static inline bool igbvf_greet_root(struct igbvf *nic)
{
	volatile uint32_t *mailbox = igbvf_register(nic, VFMAILBOX);
	volatile uint32_t *words = igbvf_register(nic, VMBMEM);
	uint64_t deadline = read_tsc() + ns_to_cycles(NS_PER_SECOND);
	uint32_t reply[3];

	*mailbox = MAILBOX_VFU;
	if (!(*mailbox & MAILBOX_VFU))
		return false;
	words[0] = MESSAGE_RESET;
	*mailbox = MAILBOX_REQ;
	while (!(*mailbox & MAILBOX_PFSTS) && read_tsc() < deadline)
		cpu_relax();
	for (size_t i = 0; i < sizeof(reply) / sizeof(*reply); i++)
		reply[i] = words[i];
	*mailbox = MAILBOX_ACK;
	memcpy(nic->mac, &reply[1], MAC_SIZE);
	return reply[0] == (MESSAGE_RESET | MESSAGE_ACK); /* it also writes of its own accord */
}

static inline volatile struct descriptor *igbvf_start_queue(struct igbvf *nic, unsigned int queue)
{
	struct descriptor *ring = pages_alloc(1);

	*igbvf_register(nic, queue + QUEUE_BASE_LOW) = (uintptr_t)ring;
	*igbvf_register(nic, queue + QUEUE_BASE_HIGH) = (uintptr_t)ring >> 32;
	*igbvf_register(nic, queue + QUEUE_LENGTH) = RING_SIZE * sizeof(*ring);
	*igbvf_register(nic, queue + QUEUE_HEAD) = 0;
	*igbvf_register(nic, queue + QUEUE_TAIL) = 0;
	*igbvf_register(nic, queue + QUEUE_CONTROL) = QUEUE_ENABLE;
	while (!(*igbvf_register(nic, queue + QUEUE_CONTROL) & QUEUE_ENABLE))
		cpu_relax();
	return ring;
}

/* Its first MSI-X entry is for what arrives. */
static inline void igbvf_open(struct igbvf *nic)
{
	*nic = (struct igbvf){ .slot = pci_find(INTEL, INTEL_82576_VF, 0) };
	if (!nic->slot)
		panic("this cell has no 82576 virtual function");
	nic->registers = pci_map_bar(nic->slot, 0);
	pci_enable(nic->slot);
	while (!igbvf_greet_root(nic))
		cpu_relax();

	*igbvf_register(nic, SRRCTL) = SRRCTL_ONE_BUFFER_OR_DROP;
	nic->received = igbvf_start_queue(nic, RECEIVE_QUEUE);
	nic->sent = igbvf_start_queue(nic, TRANSMIT_QUEUE);
	*igbvf_register(nic, VTIVAR) = IVAR_VALID;
	*igbvf_register(nic, VTEIAC) = FIRST_INTERRUPT;
	*igbvf_register(nic, VTEICR) = FIRST_INTERRUPT;
	*igbvf_register(nic, VTEIMS) = FIRST_INTERRUPT;
}

static inline volatile struct descriptor *igbvf_post(struct igbvf *nic, bool receive,
						     struct descriptor descriptor)
{
	unsigned int *next = receive ? &nic->next_received : &nic->next_sent;
	volatile struct descriptor *place = &(receive ? nic->received : nic->sent)[*next];

	*place = descriptor;
	*next = (*next + 1) % RING_SIZE;
	__atomic_thread_fence(__ATOMIC_RELEASE);
	*igbvf_register(nic, (receive ? RECEIVE_QUEUE : TRANSMIT_QUEUE) + QUEUE_TAIL) = *next;
	return place;
}

/* Offers a buffer. The frame is in it once the descriptor's `low` has DESCRIPTOR_DONE. */
static inline volatile struct descriptor *igbvf_receive(struct igbvf *nic, uint64_t buffer)
{
	return igbvf_post(nic, true, (struct descriptor){ buffer, 0, 0 });
}

static inline void igbvf_send(struct igbvf *nic, uint64_t frame, uint32_t size)
{
	volatile struct descriptor *sent =
		igbvf_post(nic, false,
			   (struct descriptor){ frame, TRANSMIT_ONE_FRAME | size,
						size << PAYLOAD_LENGTH_SHIFT });

	while (!(sent->high & DESCRIPTOR_DONE))
		cpu_relax();
}

#endif
