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

# The first process runs `start`, leaves `serve` to a second copy of itself, and then waits for the
# signals that busybox's reboot, halt and poweroff send it.
run_init() {
	if [ $$ != 1 ]; then
		cd /root && serve
		exit
	fi
	mount_file_systems
	start
	trap 'reboot -f' TERM
	trap 'poweroff -f' USR1 USR2
	# The second setsid forks. With `&` instead, every descendant would ignore Ctrl-C.
	setsid setsid /init
	while true; do
		sleep 1000000 &
		wait
	done
}
