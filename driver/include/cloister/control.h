/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * /dev/cloister: how the command talks to cloister.ko. It needs CAP_SYS_ADMIN.
 *
 * Every request begins with a struct cloister_request. When an ioctl fails, `refusal` says why if
 * errno alone cannot, and nothing has changed. CPUs have root's Linux numbers here.
 *
 * poll() reports the file readable once any cell has changed state since this file's last
 * CLOISTER_CELL_STATUS. Console output wakes nobody, since it causes no exit.
 */
#ifndef CLOISTER_CONTROL_H
#define CLOISTER_CONTROL_H

#include <linux/ioctl.h>
#include <cloister/hypercall.h>
#include <cloister/storage.h>

#define CLOISTER_DEVICE "/dev/cloister"
/* How many cells there are beside root. Reading it does not keep the driver loaded. */
#define CLOISTER_CELL_COUNT_FILE "/sys/class/misc/cloister/cells"
/* Under /sys/devices/platform, while the driver is loaded or has left cells behind. */
#define CLOISTER_ESTATE		 "cloister-cells"
#define CLOISTER_NAME_SIZE	 64 /* with the terminator */
#define CLOISTER_MAX_CONFIG_SIZE 0x100000
#define CLOISTER_MAX_SEGMENTS	 256
#define CLOISTER_MAX_NUMA_NODES	 1024

/* Each comment says what `detail` holds. */
enum cloister_refusal {
	CLOISTER_REFUSAL_NONE,
	CLOISTER_REFUSAL_HYPERVISOR, /* the offending value; `hypervisor_error` is set */
	CLOISTER_REFUSAL_NO_CELL,
	CLOISTER_REFUSAL_NAME_TAKEN,
	CLOISTER_REFUSAL_IS_ROOT,	  /* this cannot be done to the root cell */
	CLOISTER_REFUSAL_STATE,		  /* the cell's enum cloister_state */
	CLOISTER_REFUSAL_NO_IMAGE,	  /* nothing has been loaded */
	CLOISTER_REFUSAL_NO_CPU,	  /* the CPU */
	CLOISTER_REFUSAL_CPU_BUSY,	  /* the CPU: a cell's, or root's boot CPU */
	CLOISTER_REFUSAL_CPU_HOTPLUG,	  /* the CPU, which Linux would not release; see errno */
	CLOISTER_REFUSAL_NO_MEMORY,	  /* the bytes that root and the pool could spare */
	CLOISTER_REFUSAL_OUTSIDE_MEMORY,  /* the guest address of a segment */
	CLOISTER_REFUSAL_TOO_MANY_CELLS,  /* the limit */
	CLOISTER_REFUSAL_NO_LOCAL_MEMORY, /* the bytes that the NUMA node could spare */
	CLOISTER_REFUSAL_NO_CACHE,	  /* the per cent of it that is free in one piece */
	CLOISTER_REFUSAL_NO_BANDWIDTH,	  /* the per cent that is free */
	CLOISTER_REFUSAL_NO_CLASS,	  /* how many cells can have a reservation */

	/* These are about core cells, and `detail` is the node unless a comment says otherwise. */
	CLOISTER_REFUSAL_NO_NODE = 0x100, /* how many the cell has */
	CLOISTER_REFUSAL_SEALED,
	CLOISTER_REFUSAL_RESTARTED,
	CLOISTER_REFUSAL_NOT_BOOTED, /* the seconds that it was given */
	CLOISTER_REFUSAL_NO_ANSWER,  /* and the request may still be carried out */
	CLOISTER_REFUSAL_NOT_UNDERSTOOD,
	CLOISTER_REFUSAL_NO_PREVIOUS,
	CLOISTER_REFUSAL_KCB_VERSION,  /* its kernel and the new one have none in common */
	CLOISTER_REFUSAL_HOST_VERSION, /* it has another KCB version than its guest to be */
	CLOISTER_REFUSAL_NO_HOSTING,   /* it would have guests, which that kernel cannot run */
	CLOISTER_REFUSAL_OWN_HOST,
	CLOISTER_REFUSAL_CPU_HAS_NODE, /* the CPU */
	CLOISTER_REFUSAL_CPU_DEAD,     /* its new CPU did not start */
	CLOISTER_REFUSAL_KERNEL_DECLINED,
	CLOISTER_REFUSAL_KERNEL_FAULTED,
	CLOISTER_REFUSAL_KERNEL_HUNG,

	/* For these, the low half of `detail` is a PCI function; the comment is of the high half.
	 */
	CLOISTER_REFUSAL_FUNCTION = 0x200, /* what goes with `hypervisor_error`, which is set */
	CLOISTER_REFUSAL_NO_FUNCTION,
	CLOISTER_REFUSAL_BRIDGE,
	CLOISTER_REFUSAL_FUNCTION_BUSY, /* the cell that has it */
	CLOISTER_REFUSAL_NOT_ISOLATED,	/* a neighbour that would stay behind */
	CLOISTER_REFUSAL_LEGACY_IRQ,	/* a function that shares the line, or else itself */
	CLOISTER_REFUSAL_NO_RESET,
	CLOISTER_REFUSAL_RESET_FAILED,	/* the errno */
	CLOISTER_REFUSAL_NOT_RELEASED,	/* the errno with which Linux kept it */
	CLOISTER_REFUSAL_FUNCTION_LOST, /* it was unplugged while the cell had it */
	CLOISTER_REFUSAL_NO_BAR_ROOM,	/* the BAR's number */
	CLOISTER_REFUSAL_NO_VFS,	/* the errno with which its driver refused to enable them */
	CLOISTER_REFUSAL_VF_MAC,	/* the errno with which its driver refused the setting */
	CLOISTER_REFUSAL_VF_VLAN,
	CLOISTER_REFUSAL_VF_RATE,
	CLOISTER_REFUSAL_VF_SPOOF_CHECK,
	CLOISTER_REFUSAL_NVME, /* an errno: ENODEV if it is offline, ENXIO for other namespaces */

	CLOISTER_REFUSAL_PORTS_BUSY = 0x280, /* the first port and, in the high half, the last */

	CLOISTER_REFUSAL_RESIZING = 0x700, /* another resize of the cell is under way */
	CLOISTER_REFUSAL_NOT_ELASTIC,	   /* it runs, with neither nodes nor a control link */
	CLOISTER_REFUSAL_NO_LISTENER,	   /* on its control link */
	CLOISTER_REFUSAL_SILENT,	   /* the milliseconds that it was given */
	CLOISTER_REFUSAL_FIXED_MEMORY,	   /* the bytes that it cannot give up */
	CLOISTER_REFUSAL_NO_LENDING,	   /* the kernel of its node 0 cannot resize memory */
	CLOISTER_REFUSAL_KEEPS_CPU,	   /* the CPU */
	CLOISTER_REFUSAL_KEEPS_MEMORY,
	CLOISTER_REFUSAL_DECLINES_CPU, /* the CPU */
	CLOISTER_REFUSAL_DECLINES_MEMORY,

	CLOISTER_REFUSAL_HELD = 0x900, /* it is being dumped or debugged */
	CLOISTER_REFUSAL_SEALED_SHUT,
	CLOISTER_REFUSAL_WIPED, /* nothing is left of its last run, if it had one */

	/* About links. `detail` is the number of the claim, unless a comment says otherwise. */
	CLOISTER_REFUSAL_NO_LINK = 0x600,
	CLOISTER_REFUSAL_LINK_NAME_TAKEN,
	CLOISTER_REFUSAL_PEER_NAME_TAKEN,
	CLOISTER_REFUSAL_LINKS_FULL, /* the cell has no entry or no addresses left */
	CLOISTER_REFUSAL_PEER_FULL,
	CLOISTER_REFUSAL_NO_LINK_MEMORY,
	CLOISTER_REFUSAL_NO_BELLS,
};

struct cloister_request {
	char cell[CLOISTER_NAME_SIZE]; /* in, where the request is about a cell; "root" is root */
	uint32_t refusal;	       /* out: enum cloister_refusal */
	uint32_t hypervisor_error;     /* out: enum cloister_error */
	uint64_t detail;	       /* out */
};

/* An array in the caller's memory. An output's `count` is the room going in, the total coming out.
 */
struct cloister_array {
	uint64_t address;
	uint64_t count;
};

struct cloister_info_request {
	struct cloister_request request;
	struct cloister_machine_info machine; /* out, like the rest */
	uint64_t spare_memory;		      /* what root could give now, without the pool */
	uint64_t pool_memory_target;
	uint64_t pool_cpu_target;
};

#define CLOISTER_OWNER_POOL 0xffffffffU

struct cloister_cpu {
	uint32_t number;
	uint32_t apic_id;
	uint32_t core;	 /* the same for SMT siblings, and for no others */
	uint32_t owner;	 /* a cell's id, or CLOISTER_OWNER_POOL */
	uint32_t online; /* in root */
	uint32_t numa_node;
	uint32_t efficient;   /* one of a hybrid processor's slower cores */
	uint64_t node_memory; /* about how many bytes root and the pool could give from that node */
};

/* CLOISTER_CPUS: struct cloister_cpu. CLOISTER_CELLS: names. CLOISTER_CELL_CONFIG: bytes. */
struct cloister_list_request {
	struct cloister_request request;
	struct cloister_array items; /* out */
};

/*
 * Reads the log or a console, or types on a console, without waiting. `bytes.count` returns how
 * many were moved, and `position` moves on by that plus `lost`, the bytes already overwritten.
 */
struct cloister_text_request {
	struct cloister_request request;
	struct cloister_array bytes;
	uint64_t position;
	uint64_t lost;
};

/*
 * The pool becomes exactly these CPUs and this much memory. Cells draw on it first, and what a
 * destroyed cell leaves fills it up to the same amounts before root gets the rest.
 */
struct cloister_pool_request {
	struct cloister_request request;
	struct cloister_array cpus; /* uint32_t */
	uint64_t memory;
};

#define CLOISTER_MAX_FUNCTIONS	 31 /* of one cell */
#define CLOISTER_MAX_PORT_RANGES 16
#define CLOISTER_MAX_NEW_VFS	 32
#define CLOISTER_MAC_SIZE	 6

enum cloister_function_use {
	CLOISTER_USE_WHOLE,
	/*
	 * A VF of that NIC. If it has none, up to CLOISTER_MAX_NEW_VFS are enabled for as long as
	 * any cell has one.
	 */
	CLOISTER_USE_NIC_VF,
	/* I/O queues on a VF of that drive, which is online and has exactly `namespaces`. */
	CLOISTER_USE_NVME_VF,
};

/* The driver undoes all that it does for one of these when the cell is destroyed. */
struct cloister_function_claim {
	uint32_t id; /* as in struct cloister_function, like the slot */
	uint32_t slot;
	uint32_t use;  /* enum cloister_function_use; the rest is for a VF */
	uint32_t vf;   /* from 0 */
	uint32_t rate; /* the most that it may send, in Mbit/s; 0 for no limit */
	uint16_t vlan; /* 0 for none */
	uint8_t mac[CLOISTER_MAC_SIZE];
	uint32_t namespaces[CLOISTER_STORAGE_NAMESPACES]; /* 0 after the last */
};

struct cloister_port_range {
	uint16_t first, last;
};

struct cloister_window {
	gpa_t start, end;
};

/* CLOISTER_FUNCTIONS lists these. */
struct cloister_function_status {
	uint32_t id;
	uint32_t owner, slot;
	uint32_t refusal, hypervisor_error; /* what a request for it alone would get */
	uint32_t reserved;
	uint64_t detail;
};

#define CLOISTER_CREATE_SEALED 1
/* Closing the file destroys the cell, unless CLOISTER_CELL_KEEP came first. */
#define CLOISTER_CREATE_PROVISIONAL 2
/* Its programs ring the bells of its links themselves, and not only its kernel. */
#define CLOISTER_CREATE_USER_BELLS 0x100
/* Memory comes from the first CPU's NUMA node as far as it can. With this, from nowhere else. */
#define CLOISTER_CREATE_LOCAL_MEMORY 0x200
/* It has a share of root's files. CLOISTER_SHARERS is CLOISTER_CELLS without the others. */
#define CLOISTER_CREATE_SHARER 0x400

/* The arguments of CLOISTER_CALL_CELL_RESERVE. */
struct cloister_reservation {
	uint64_t ways, bandwidth, whole;
};

/* What root does about a cell that fails or hangs. */
struct cloister_care {
	uint32_t restarts;
	uint32_t watchdog_ms;	/* 0 for none */
	uint32_t first_meal_ms; /* from a start until it must first be fed */
	uint32_t reserved;
};

struct cloister_create_request {
	struct cloister_request request;
	struct cloister_array cpus;   /* uint32_t; the cell starts on the first */
	struct cloister_array config; /* bytes that the driver only keeps */
	uint64_t memory;	      /* a multiple of CLOISTER_PAGE_SIZE */
	uint64_t flags;
	struct cloister_array functions; /* struct cloister_function_claim */
	struct cloister_array ports;	 /* struct cloister_port_range */
	struct cloister_reservation reservation;
	struct cloister_window high_window; /* for BARs that do not fit below 4 GiB */
	struct cloister_array links;	    /* struct cloister_link_claim, of <cloister/links.h> */
	struct cloister_care care;
};

struct cloister_segment {
	gpa_t destination;
	struct cloister_array bytes;
};

/* Where an image describes the cell, so that each start can bring that up to date. */
struct cloister_boot_tables {
	uint64_t memory;	    /* how much the map is to show; 0 if there are no such tables */
	uint64_t least_memory;	    /* in which the image fits */
	uint32_t memory_is_bounded; /* the map shows no more if the cell grows while stopped */
	uint32_t map_entry_size;
	gpa_t map, map_count; /* room for <cloister/memory-map.h>, and the byte with its count */
	struct cloister_window reserved;
	struct cloister_segment madt;
};

/*
 * The driver keeps the image. Each start begins with zeroed memory and these segments in it. A
 * running cell goes on undisturbed, and gets the new image at its next start or reboot.
 */
struct cloister_load_request {
	struct cloister_request request;
	struct cloister_array segments;
	struct cloister_array config; /* replaces the one kept */
	struct cloister_entry entry;
	struct cloister_array kernels; /* for each node of a core cell, an array of bytes */
	struct cloister_boot_tables tables;
	uint64_t image_stamp; /* which the driver only keeps, for failures */
};

enum cloister_state {
	CLOISTER_STATE_CREATED,
	CLOISTER_STATE_LOADED,
	CLOISTER_STATE_RUNNING, /* also while it reboots or is restarted */
	CLOISTER_STATE_STOPPED,
	CLOISTER_STATE_FAILED,
};

/* The driver's own reasons for making a cell fail, beside enum cloister_stop. */
enum {
	CLOISTER_STOP_DEVICE_LOST = 0x100,
	CLOISTER_STOP_STARVED,	 /* detail: the watchdog's milliseconds */
	CLOISTER_STOP_NEVER_FED, /* likewise */
};

struct cloister_status_request {
	struct cloister_request request;
	uint32_t id; /* out, like the rest */
	uint32_t state;
	uint32_t boot_cpu;
	uint32_t starts;	/* reboots too */
	uint64_t serial;	/* tells this cell from an earlier one of the same name */
	uint64_t memory;	/* in bytes */
	uint64_t remote_memory; /* how much of it is on another NUMA node than its first CPU */
	uint64_t console_start; /* the console's position when root last started the cell */
	uint64_t failures;
	uint32_t will_restart;		/* it has failed, and the driver is to start it again, */
	uint32_t restart_ms;		/* in about so long */
	struct cloister_cell_info info; /* stop.cpu is root's number for it */
};

#define CLOISTER_IOCTL(number, type) _IOWR(0xc1, number, struct type)

#define CLOISTER_INFO	       CLOISTER_IOCTL(0x00, cloister_info_request)
#define CLOISTER_CPUS	       CLOISTER_IOCTL(0x01, cloister_list_request)
#define CLOISTER_CELLS	       CLOISTER_IOCTL(0x02, cloister_list_request) /* root first */
#define CLOISTER_LOG	       CLOISTER_IOCTL(0x03, cloister_text_request)
#define CLOISTER_POOL_SET      CLOISTER_IOCTL(0x04, cloister_pool_request)
#define CLOISTER_SHARERS       CLOISTER_IOCTL(0x05, cloister_list_request)
#define CLOISTER_FUNCTIONS     CLOISTER_IOCTL(0x08, cloister_list_request)
#define CLOISTER_CELL_CREATE   CLOISTER_IOCTL(0x10, cloister_create_request)
#define CLOISTER_CELL_KEEP     CLOISTER_IOCTL(0x11, cloister_request)
#define CLOISTER_CELL_LOAD     CLOISTER_IOCTL(0x12, cloister_load_request)
#define CLOISTER_CELL_START    CLOISTER_IOCTL(0x13, cloister_request) /* not while it runs */
#define CLOISTER_CELL_STOP     CLOISTER_IOCTL(0x14, cloister_request) /* in any state */
#define CLOISTER_CELL_RESTART  CLOISTER_IOCTL(0x15, cloister_request) /* stop, then start */
#define CLOISTER_CELL_DESTROY  CLOISTER_IOCTL(0x16, cloister_request) /* in any state */
#define CLOISTER_CELL_STATUS   CLOISTER_IOCTL(0x17, cloister_status_request)
#define CLOISTER_CELL_CONFIG   CLOISTER_IOCTL(0x18, cloister_list_request)
#define CLOISTER_CONSOLE_READ  CLOISTER_IOCTL(0x19, cloister_text_request)
#define CLOISTER_CONSOLE_WRITE CLOISTER_IOCTL(0x1a, cloister_text_request)

#endif
