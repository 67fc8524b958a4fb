# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh
#
# What the first process of the root cell and of a Linux cell share.

export PATH=/usr/sbin:/usr/bin HOME=/root

mount_file_systems() {
	mount -t proc proc /proc
	mount -t sysfs sysfs /sys
	mount -t devtmpfs devtmpfs /dev
	mkdir /dev/pts /dev/shm
	mount -t devpts devpts /dev/pts
	ln -s /proc/self/fd /dev/fd
	ln -s fd/0 /dev/stdin
	ln -s fd/1 /dev/stdout
	ln -s fd/2 /dev/stderr
}

# Without -f, busybox's reboot, poweroff and halt signal the first process.
obey_shutdown_signals() {
	trap 'reboot -f' TERM
	trap 'poweroff -f' USR1 USR2
}

# Runs a command so that signals reach us meanwhile. Unlike `&` alone, this leaves it SIGINT.
supervise() {
	set -m 2>/dev/null
	"$@" &
	wait $!
}
