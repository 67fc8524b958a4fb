// SPDX-License-Identifier: GPL-2.0-only
/* Sentences for refusals and failures. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include <cloister/firmware.h>
#include <cloister/platform.h>

#include "explain.h"
#include "presence.h"
#include "reset_vector.h"
#include "units.h"

#define EFI_FOLDER	    "/sys/firmware/efi"
#define REFUSAL_FILE	    EFI_FOLDER "/efivars/" CLOISTER_REFUSAL_VARIABLE "-" CLOISTER_VENDOR_GUID_TEXT
#define EFI_ATTRIBUTES_SIZE sizeof(uint32_t) /* efivarfs puts them before a variable's value */
#define NO_HYPERVISOR	    "the hypervisor is not running"

static const char *const states[] = {
	[CLOISTER_STATE_CREATED] = "created", [CLOISTER_STATE_LOADED] = "loaded",
	[CLOISTER_STATE_RUNNING] = "running", [CLOISTER_STATE_STOPPED] = "stopped",
	[CLOISTER_STATE_FAILED] = "failed",
};

static const char *const hypervisor_errors[] = {
	[CLOISTER_ERROR_NO_CALL] = "it does not know the call",
	[CLOISTER_ERROR_ARGUMENT] = "an argument is wrong",
	[CLOISTER_ERROR_BUFFER] = "a buffer is not root's",
	[CLOISTER_ERROR_NO_CELL] = "it has no such cell",
	[CLOISTER_ERROR_CELL_STATE] = "the cell is in the wrong state",
	[CLOISTER_ERROR_CPU_OWNER] = "a CPU has another owner",
	[CLOISTER_ERROR_PAGE_OWNER] = "a page has another owner",
	[CLOISTER_ERROR_PAGE_BUSY] = "a page is in use",
	[CLOISTER_ERROR_ADDRESS] = "an address is taken or is not the cell's",
	[CLOISTER_ERROR_NO_TABLES] = "the cell's page tables are full",
	[CLOISTER_ERROR_LIMIT] = "a limit is reached",
	[CLOISTER_ERROR_SEALED] = "the cell is sealed",
};

#define NAME_IN(table, index) \
	((index) < ARRAY_SIZE(table) && (table)[index] ? (table)[index] : "unknown")

const char *state_name(uint32_t state)
{
	return NAME_IN(states, state);
}

static void explain_no_hypervisor(struct error *error)
{
	int file = open(REFUSAL_FILE, O_RDONLY | O_CLOEXEC);
	struct buffer variable = { 0 };

	if (file >= 0) {
		buffer_read_all(&variable, file, ERROR_SIZE);
		close(file);
	}
	if (variable.size > EFI_ATTRIBUTES_SIZE)
		error_set(error, NO_HYPERVISOR " because %s", variable.data + EFI_ATTRIBUTES_SIZE);
	else if (access(EFI_FOLDER, F_OK))
		error_set(error, NO_HYPERVISOR "; boot the machine by UEFI, through cloister.efi");
	else
		error_set(error, NO_HYPERVISOR "; boot the machine through cloister.efi");
	buffer_free(&variable);
}

void explain_no_device(int failure, struct error *error)
{
	struct presence presence = hypervisor_presence();

	if (failure == EACCES || failure == EPERM)
		error_set(error, "only an administrator may use %s; run this as root, or with sudo",
			  CLOISTER_DEVICE);
	else if (failure != ENOENT && failure != ENODEV && failure != ENXIO)
		error_set(error, "cannot open %s: %s", CLOISTER_DEVICE, strerror(failure));
	else if (presence.running && presence.abi != CLOISTER_ABI)
		error_set(
			error,
			"the running hypervisor is from another release (ABI %u, not %u); run \"cloister install\" and reboot",
			presence.abi, CLOISTER_ABI);
	else if (presence.running)
		error_set(
			error,
			"the hypervisor is running but its driver is not loaded; run \"modprobe cloister\" in the root cell");
	else
		explain_no_hypervisor(error);
}

static void explain_state(const char *cell, uint32_t state, struct error *error)
{
	if (state == CLOISTER_STATE_RUNNING)
		error_set(error, "cell \"%s\" is already running; stop it first, or restart it",
			  cell);
	else
		error_set(error, "cell \"%s\" is %s, and not running; start it first", cell,
			  state_name(state));
}

static bool explain_shortage(const struct cloister_request *request, struct error *error)
{
	uint64_t detail = request->detail;

	switch (request->refusal) {
	case CLOISTER_REFUSAL_NO_LOCAL_MEMORY:
		error_set(
			error,
			"numa-node: that node has only %s of memory to spare; ask for less, or leave the property out",
			size_format(detail).text);
		return true;
	case CLOISTER_REFUSAL_NO_CACHE:
	case CLOISTER_REFUSAL_NO_BANDWIDTH:
		error_set(error,
			  "%s: only %" PRIu64
			  "%% can still be reserved; ask for less, or destroy a cell that has some",
			  request->refusal == CLOISTER_REFUSAL_NO_CACHE ? "cache"
									: "memory-bandwidth",
			  detail);
		return true;
	case CLOISTER_REFUSAL_NO_CLASS:
		error_set(error,
			  "this CPU lets only %" PRIu64
			  " cells reserve cache or memory bandwidth; destroy one of those",
			  detail);
		return true;
	case CLOISTER_REFUSAL_NO_MEMORY:
		error_set(error,
			  "memory: root and the pool can spare only %s; ask for less, or free some",
			  size_format(detail / MIB * MIB).text);
		return true;
	default:
		return false;
	}
}

void explain_refusal(const struct cloister_request *request, int failure, struct error *error)
{
	const char *cell = request->cell;
	uint64_t detail = request->detail;

	if (explain_resize_refusal(request, error))
		return;
	if (explain_device_refusal(request, error) || explain_shortage(request, error))
		return;
	switch (request->refusal) {
	case CLOISTER_REFUSAL_HYPERVISOR:
		error_set(error,
			  "the hypervisor refused because %s (%#" PRIx64 "); see \"cloister log\"",
			  NAME_IN(hypervisor_errors, request->hypervisor_error), detail);
		break;
	case CLOISTER_REFUSAL_NO_CELL:
		error_set(error, "there is no cell \"%s\"; \"cloister cell list\" shows the cells",
			  cell);
		break;
	case CLOISTER_REFUSAL_NAME_TAKEN:
		error_set(error,
			  "a cell named \"%s\" already exists; destroy it, or set another label",
			  cell);
		break;
	case CLOISTER_REFUSAL_IS_ROOT:
		error_set(error, "this cannot be done to the root cell");
		break;
	case CLOISTER_REFUSAL_STATE:
		explain_state(cell, detail, error);
		break;
	case CLOISTER_REFUSAL_HELD:
		error_set(error, "cell \"%s\" is being dumped or debugged; wait for that to end",
			  cell);
		break;
	case CLOISTER_REFUSAL_SEALED_SHUT:
		error_set(error, "cell \"%s\" is sealed, so root cannot look inside it", cell);
		break;
	case CLOISTER_REFUSAL_WIPED:
		error_set(
			error,
			"cell \"%s\" holds nothing to look at: it has not run since its memory was wiped",
			cell);
		break;
	case CLOISTER_REFUSAL_NO_IMAGE:
		error_set(error,
			  "cell \"%s\" has no image yet; run \"cloister cell load %s\" first", cell,
			  cell);
		break;
	case CLOISTER_REFUSAL_NO_CPU:
		error_set(error, "this machine has no CPU %" PRIu64, detail);
		break;
	case CLOISTER_REFUSAL_CPU_BUSY:
		error_set(error,
			  "CPU %" PRIu64 " is not free; \"cloister info\" shows those that are",
			  detail);
		break;
	case CLOISTER_REFUSAL_CPU_HOTPLUG:
		error_set(error,
			  "Linux would not take CPU %" PRIu64
			  " offline (%s); see dmesg, or choose others with cpu-list",
			  detail, strerror(failure));
		break;
	case CLOISTER_REFUSAL_OUTSIDE_MEMORY:
		error_set(error,
			  "the image loads at %#" PRIx64 ", outside the memory of cell \"%s\"",
			  detail, cell);
		break;
	case CLOISTER_REFUSAL_TOO_MANY_CELLS:
		error_set(error, "the limit of %" PRIu64 " cells is reached; destroy one first",
			  detail);
		break;
	default:
		if (failure == ENOTTY)
			error_set(
				error,
				"the driver is from another version of Cloister; install both from one build");
		else if (!explain_node_refusal(request, error))
			error_set(error, "the driver refused: %s", strerror(failure));
	}
}

static void explain_access(const char *verb, const struct cloister_stop_cause *cause,
			   struct error *sentence)
{
	error_set(sentence,
		  "CPU %u %s address %#" PRIx64
		  ", outside the cell's memory, at instruction %#" PRIx64,
		  cause->cpu, verb, cause->detail, cause->rip);
}

void explain_failure(const struct cloister_stop_cause *cause, enum cell_kind kind,
		     struct error *sentence)
{
	switch (cause->reason) {
	case CLOISTER_STOP_EXIT:
		if (kind == KIND_LINUX && cause->detail == PANIC_STATUS)
			error_set(sentence, "its kernel panicked on CPU %u; its console says why",
				  cause->cpu);
		else
			error_set(sentence,
				  "CPU %u exited with status %" PRId64 " at instruction %#" PRIx64,
				  cause->cpu, (int64_t)cause->detail, cause->rip);
		break;
	case CLOISTER_STOP_TRIPLE_FAULT:
		error_set(sentence, "CPU %u had a triple fault at instruction %#" PRIx64,
			  cause->cpu, cause->rip);
		break;
	case CLOISTER_STOP_BAD_READ:
		explain_access("read from", cause, sentence);
		break;
	case CLOISTER_STOP_BAD_WRITE:
		explain_access("wrote to", cause, sentence);
		break;
	case CLOISTER_STOP_BAD_FETCH:
		explain_access("fetched code from", cause, sentence);
		break;
	case CLOISTER_STOP_BAD_MMIO:
		error_set(sentence,
			  "CPU %u used the device at address %#" PRIx64
			  " with something other than a plain move, at instruction %#" PRIx64,
			  cause->cpu, cause->detail, cause->rip);
		break;
	case CLOISTER_STOP_BAD_STATE:
		error_set(sentence,
			  "CPU %u reached a state that cannot be run (exit code %#" PRIx64
			  ") at instruction %#" PRIx64,
			  cause->cpu, cause->detail, cause->rip);
		break;
	case CLOISTER_STOP_MACHINE_CHECK:
		error_set(sentence,
			  "CPU %u had a hardware error (machine check status %#" PRIx64
			  ") at instruction %#" PRIx64,
			  cause->cpu, cause->detail, cause->rip);
		break;
	case CLOISTER_STOP_STARVED:
		error_set(sentence, "it did not feed its watchdog for %" PRIu64 " ms",
			  cause->detail);
		break;
	case CLOISTER_STOP_NEVER_FED:
		error_set(sentence,
			  "it did not feed its watchdog in the %" PRIu64
			  " ms after its start that watchdog-start allows",
			  cause->detail);
		break;
	case CLOISTER_STOP_DEVICE_LOST:
		error_set(sentence, "one of its devices was removed from the machine; see dmesg");
		break;
	case CLOISTER_STOP_REBOOT:
		error_set(sentence, "it rebooted but could not be started again; see dmesg");
		break;
	default:
		error_set(sentence, "it could not be started; see dmesg and \"cloister log\"");
	}
}
