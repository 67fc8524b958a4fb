cloister.service(8) "Cloister"

; SPDX-License-Identifier: GPL-2.0-only

# NAME

cloister.service, cloister-stop.service, cloister-driver.service, cloister-confirm.service, cloisterd - start, serve and stop cells

# DESCRIPTION

But for the last, these units do nothing unless the machine was booted under the Cloister hypervisor.

*cloister-driver.service*
	Loads the driver.

*cloisterd.service*
	Runs *cloisterd*, which serves disks and folders to cells, mounts their exports, and keeps
	their consoles and crash records.

*cloister.service*
	Runs each _.dts_ and _.dtb_ file in _/etc/cloister/_, in the order of their names. If one
	fails, the others still start and the unit counts as failed.

*cloister-stop.service*
	At shutdown, or when *cloister.service* is stopped, asks each cell to shut down and then
	destroys it. Cells that were started by hand go first, and then the others, last first.

*cloister-confirm.service*
	Once the cells have started, runs *cloister install --confirm*, which keeps an upgrade that
	was on trial in this boot. It fails if the machine had to boot without that upgrade.

# ENVIRONMENT

*CLOISTER_GRACE*
	How many seconds each cell gets to shut down: 30, unless *systemctl edit cloister-stop* sets
	it.

# SEE ALSO

*cloister*(1), *systemctl*(1)
