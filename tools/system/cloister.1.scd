cloister(1) "Cloister"

; SPDX-License-Identifier: GPL-2.0-only

# NAME

cloister - cut this machine into cells, each with its own CPUs, memory and devices

# SYNOPSIS

*cloister* _COMMAND_ [_OPTIONS_]

# DESCRIPTION

Cloister is a partitioning hypervisor. The machine's ordinary Linux is the _root cell_, and owns
whatever no other cell does. A cell is described by a device-tree source file, and runs Linux, a
bare-metal program, a small replaceable kernel, or a dataplane.

Every command takes *--help*, *--json* to print its result as one line of JSON, and *--timing* to
tell where its time went.

# COMMANDS

@COMMANDS@
# EXIT STATUS

0 for done, 1 for refused or failed, 2 for wrong usage, and 124 if *cell wait* or *cell exec* timed
out. Once its command has run, *cell exec* has that command's status.

# FILES

_/etc/cloister/_
	Cells to start at boot, and the key that signs the hypervisor for Secure Boot.

_/run/cloister/exports/_
	The logs, queues and files of each dataplane cell, read-only.

_/var/lib/cloister/crashes/_
	The records that *crash list* shows.

_/usr/share/cloister/configs/_
	Example cell files.

_/usr/lib/cloister/images/_
	Images that a cell file may name without a path.

# SEE ALSO

*cloister.service*(8), *efibootmgr*(8), and the manual in _/usr/share/doc/cloister/_.
