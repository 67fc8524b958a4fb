// SPDX-License-Identifier: GPL-2.0-only
/*
 * `install` and `uninstall`. The machine's own loader and boot entry are never changed, and at
 * every step a reset boots either that entry or a complete Cloister.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "chain.h"
#include "command.h"
#include "microcode.h"
#include "output.h"
#include "presence.h"
#include "processor.h"
#include "signing.h"
#include "trial.h"

#define LABEL "Cloister"

struct installation {
	struct esp esp;
	struct chain chain; /* empty if the one that is installed stays */
	struct buffer config, hypervisor;
	struct microcode microcode;
	bool knows_microcode;
	bool permanent, untried, on_trial;
	int entry;
};

/* The lock lasts until the program ends. */
static bool take_turn(struct error *error)
{
	int variables = open(EFI_VARIABLES, O_RDONLY | O_CLOEXEC);

	if (geteuid())
		return fail(
			error,
			"only an administrator may change boot entries; run this as root, or with sudo");
	if (variables >= 0 && flock(variables, LOCK_EX))
		return fail(error, "cannot lock %s: %s", EFI_VARIABLES, strerror(errno));
	return true;
}

static bool check_firmware(struct error *error)
{
	if (!path_exists(EFI_VARIABLES))
		return fail(error, "this machine was not booted by UEFI, which Cloister needs");
	if (efi_first_of("BootCurrent") == NO_ENTRY && efi_first_of("BootOrder") == NO_ENTRY)
		return fail(error,
			    "the firmware's boot entries are not in %s; mount efivarfs there",
			    EFI_VARIABLES);
	return true;
}

/* The hypervisor hides from root what it needs for itself. */
static bool check_hardware(struct error *error)
{
	struct buffer description = { 0 };
	bool fit;

	if (hypervisor_presence().running)
		return true;
	processor_describe(&description);
	fit = processor_check(&description, error);
	buffer_free(&description);
	if (fit && !path_exists(ACPI_TABLES "DMAR") && !path_exists(ACPI_TABLES "IVRS"))
		notice("the firmware shows no IOMMU (VT-d or AMD-Vi), so cells will get no devices");
	return fit;
}

static bool load_hypervisor(struct invocation *call, struct buffer *image)
{
	if (efi_secure_boot() && !signing_check(&call->error)) {
		fprintf(stderr, "%s\n", signing_explanation);
		return false;
	}
	if (!file_load(HYPERVISOR_FILE, image) || !image->size)
		return fail(&call->error, "cannot read %s: %s", HYPERVISOR_FILE,
			    strerror(errno ?: ENODATA));
	return !signing_has_key() || signing_sign(HYPERVISOR_FILE, image, &call->error);
}

static bool has_new_chain(const struct installation *new)
{
	return *new->chain.entry.file.text;
}

static bool gather_files(struct invocation *call, struct installation *new)
{
	struct error doubt;

	if (!load_hypervisor(call, &new->hypervisor))
		return false;
	new->knows_microcode = microcode_select(&new->microcode, &doubt);
	if (!new->knows_microcode)
		notice("no microcode update was chosen: %s", doubt.text);
	chain_write_config(&new->chain, &new->config);
	return true;
}

static bool changes_files(const struct installation *new)
{
	return (has_new_chain(new) && !esp_holds(&new->esp, OWN_CONFIG, &new->config)) ||
	       (new->knows_microcode &&
		!esp_holds(&new->esp, OWN_MICROCODE, &new->microcode.bytes)) ||
	       !esp_holds(&new->esp, OWN_HYPERVISOR, &new->hypervisor);
}

static bool fill_esp(const struct installation *new, struct error *error)
{
	if (new->on_trial && own_entry() != NO_ENTRY && !trial_begin(&new->esp, own_entry(), error))
		return false;
	return (!has_new_chain(new) || esp_put(&new->esp, OWN_CONFIG, &new->config, error)) &&
	       (!new->knows_microcode ||
		esp_put(&new->esp, OWN_MICROCODE, &new->microcode.bytes, error)) &&
	       esp_put(&new->esp, OWN_HYPERVISOR, &new->hypervisor, error);
}

/* A chain that has booted the machine is kept, since no other is known to. */
static bool choose_chain(struct invocation *call, struct installation *new)
{
	const char *given = call->options[OPTION_LOADER];
	struct partition partition;
	struct loader loader;

	new->entry = efi_first_of("BootCurrent");
	if (!given && entry_is_ours(new->entry) && esp_has_file(&new->esp, OWN_CONFIG))
		return true;
	return chain_find_loader(&new->esp, given, &loader, &call->error) &&
	       chain_plan(&new->esp, &loader, efi_secure_boot(), &new->chain, &call->error) &&
	       esp_partition(&new->esp, &partition, &call->error);
}

static bool delete_own_entries(struct error *error)
{
	for (int number, last = NO_ENTRY; (number = own_entry()) != NO_ENTRY; last = number) {
		if (number == last)
			return fail(error, "the firmware did not delete Boot%04X", number);
		if (!boot_entry_delete(number, error))
			return false;
	}
	return true;
}

static bool write_entry(struct installation *new, struct error *error)
{
	if (has_new_chain(new) &&
	    (!delete_own_entries(error) ||
	     !boot_entry_create(&new->esp, LABEL, &new->chain.entry, &new->entry, error)))
		return false;
	if (new->on_trial)
		return trial_begin(&new->esp, new->entry, error);
	return new->permanent ? trial_end(&new->esp, new->entry, error)
			      : boot_entry_make_next(new->entry, error);
}

static bool write_all(struct installation *new, struct error *error)
{
	bool is_first = own_entry() == NO_ENTRY && !esp_has_file(&new->esp, OWN_HYPERVISOR);
	sigset_t signals = signals_hold();
	bool done = fill_esp(new, error) && write_entry(new, error);
	struct error ignored;

	if (!done && is_first && delete_own_entries(&ignored))
		esp_clear(&new->esp, &ignored);
	signals_release(&signals);
	return done;
}

static void explain_trial(void)
{
	puts("The next boot tries Cloister's new files, and keeps them if it works. If it fails, reset\n"
	     "the machine, which then boots without Cloister.");
}

static void show_installation(const struct installation *new, bool json)
{
	struct report report = report_begin(json);

	report_text(&report, "entry", path_format("Boot%04X", new->entry).text);
	report_text(&report, "folder", esp_path(&new->esp, OWN_FOLDER).text);
	report_text(&report, "loader", new->chain.next.file.text);
	if (new->microcode.bytes.size)
		report_text(&report, "microcode", path_format("%#x", new->microcode.revision).text);
	report_flag(&report, "signed", signing_has_key());
	report_flag(&report, "permanent", new->permanent);
	report_flag(&report, "on_trial", new->on_trial);
	report_end(&report);
	if (json)
		return;
	puts("\nUnder Cloister this Linux has no KVM and no VFIO, and cannot use the IOMMU.");
	if (new->on_trial)
		explain_trial();
	else if (!new->permanent)
		puts("Only the next boot is under Cloister, so a reset undoes it. If it works, keep it\n"
		     "with \"cloister install --permanent\".");
	else if (new->untried)
		puts("Every boot is now under Cloister, which has not been tried this way yet. If it fails,\n"
		     "choose the old entry in the firmware's boot menu and run \"cloister uninstall\".");
	else
		puts("Every boot is now under Cloister, until \"cloister uninstall\".");
}

static bool install(struct invocation *call, struct installation *new)
{
	struct error *error = &call->error;

	if (!check_firmware(error) || !check_hardware(error) || !esp_find(&new->esp, error) ||
	    !choose_chain(call, new) || !gather_files(call, new))
		return false;
	new->permanent = call->options[OPTION_PERMANENT] || installation_is_permanent(&new->esp);
	new->untried =
		has_new_chain(new) || changes_files(new) || esp_has_file(&new->esp, OWN_TRIAL);
	new->on_trial = new->permanent &&new->untried && !call->options[OPTION_PERMANENT];
	if (!write_all(new, error))
		return false;
	show_installation(new, call->options[OPTION_JSON]);
	return true;
}

static bool refresh(struct invocation *call, struct installation *new)
{
	if (!esp_find(&new->esp, &call->error))
		return own_entry() == NO_ENTRY;
	if (!esp_has_file(&new->esp, OWN_HYPERVISOR))
		return true;
	if (!check_firmware(&call->error) || !gather_files(call, new))
		return false;
	new->on_trial = changes_files(new) && installation_is_permanent(&new->esp);
	if (!fill_esp(new, &call->error))
		return false;
	if (new->on_trial && !call->options[OPTION_JSON])
		explain_trial();
	return true;
}

static bool confirm(struct invocation *call, struct installation *new)
{
	if (!esp_find(&new->esp, &call->error))
		return own_entry() == NO_ENTRY || entry_is_ours(efi_first_of("BootOrder"));
	return trial_judge(&new->esp, &call->error);
}

enum status command_install(struct invocation *call)
{
	struct installation new = { 0 };
	bool refreshes = call->options[OPTION_REFRESH], confirms = call->options[OPTION_CONFIRM];
	bool shapes = call->options[OPTION_PERMANENT] || call->options[OPTION_LOADER], done;

	if (refreshes + confirms + shapes > 1) {
		error_set(&call->error, "--%s takes no other option",
			  refreshes ? "refresh" : "confirm");
		return STATUS_USAGE;
	}
	done = take_turn(&call->error) && (refreshes  ? refresh
					   : confirms ? confirm
						      : install)(call, &new);
	buffer_free(&new.config);
	buffer_free(&new.hypervisor);
	buffer_free(&new.microcode.bytes);
	return status_of(done);
}

enum status command_uninstall(struct invocation *call)
{
	struct esp esp;
	bool has_esp, may_have_entry;

	if (!take_turn(&call->error))
		return STATUS_FAILED;
	has_esp = esp_find(&esp, &call->error);
	/* The files must stay for as long as an entry that cannot be seen may name them. */
	may_have_entry =
		path_exists(EFI_VARIABLES) || (has_esp && esp_has_file(&esp, OWN_HYPERVISOR));
	if (may_have_entry && !check_firmware(&call->error))
		return STATUS_FAILED;
	if (!has_esp)
		return status_of(own_entry() == NO_ENTRY);
	return status_of(delete_own_entries(&call->error) && esp_clear(&esp, &call->error));
}
