// SPDX-License-Identifier: GPL-2.0-only
/* Each step leaves the machine bootable, and the wish for a permanent entry remembered. */
#include "trial.h"
#include "chain.h"
#include "presence.h"

bool installation_is_permanent(const struct esp *esp)
{
	return entry_is_ours(efi_first_of("BootOrder")) || esp_has_file(esp, OWN_TRIAL);
}

bool trial_begin(const struct esp *esp, int entry, struct error *error)
{
	struct buffer note = { 0 };
	bool done;

	buffer_append_string(&note, "Cloister's boot entry goes first again once it has booted.\n");
	done = boot_entry_make_next(entry, error) && esp_put(esp, OWN_TRIAL, &note, error) &&
	       boot_entry_make_last(entry, error);
	buffer_free(&note);
	return done;
}

bool trial_end(const struct esp *esp, int entry, struct error *error)
{
	return boot_entry_make_first(entry, error) &&
	       esp_put(esp, OWN_TRIAL, &(struct buffer){ 0 }, error);
}

/* The firmware deletes BootNext as it boots that entry (UEFI 2.10, 3.1.2), and a kexec does not. */
bool trial_judge(const struct esp *esp, struct error *error)
{
	int current = efi_first_of("BootCurrent");

	if (!esp_has_file(esp, OWN_TRIAL) || entry_is_ours(efi_first_of("BootNext")))
		return true;
	if (!entry_is_ours(current) || !hypervisor_presence().running)
		return fail(
			error,
			"the upgraded hypervisor did not boot, so the machine boots without it; \"cloister install\" tries again");
	return trial_end(esp, current, error);
}
