// SPDX-License-Identifier: GPL-2.0-only
/*
 * A Linux cell's /dev/watchdog, if its cell file gives it one. It stands on no other module, since
 * an initramfs gets only this one. The time-out is root's to set.
 */
#include "protocols.h"
#include <linux/device.h>
#include <linux/fs.h>
#include <linux/io.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/uaccess.h>
#include <linux/watchdog.h>
#include <cloister/platform.h>
#include <cloister/vitals.h>

#define MAGIC_CLOSE 'V'

static struct cloister_vitals *vitals;

static ssize_t watchdog_write(struct file *file, const char __user *bytes, size_t size,
			      loff_t *position)
{
	bool magic = false;

	size = min(size, PAGE_SIZE);
	for (size_t i = 0; i < size; i++) {
		char byte;

		if (get_user(byte, bytes + i))
			return -EFAULT;
		magic |= byte == MAGIC_CLOSE;
	}
	file->private_data = magic ? vitals : NULL;
	cloister_serve_meal(vitals, CLOISTER_MEAL_FED);
	return (ssize_t)size;
}

static long watchdog_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	static const struct watchdog_info info = {
		.options = WDIOF_KEEPALIVEPING | WDIOF_MAGICCLOSE,
		.identity = "Cloister",
	};
	int __user *number = (int __user *)argument;

	switch (command) {
	case WDIOC_GETSUPPORT:
		return copy_to_user(number, &info, sizeof(info)) ? -EFAULT : 0;
	case WDIOC_GETSTATUS:
	case WDIOC_GETBOOTSTATUS:
		return put_user(0, number);
	case WDIOC_SETTIMEOUT: /* which returns the one that is in force */
	case WDIOC_GETTIMEOUT:
		return put_user((int)max(vitals->watchdog_ms / (u32)MSEC_PER_SEC, 1U), number);
	case WDIOC_SETOPTIONS:
	case WDIOC_KEEPALIVE:
		cloister_serve_meal(vitals, CLOISTER_MEAL_FED);
		return 0;
	default:
		return -ENOTTY;
	}
}

static int watchdog_open(struct inode *inode, struct file *file)
{
	file->private_data = NULL;
	cloister_serve_meal(vitals, CLOISTER_MEAL_FED);
	return stream_open(inode, file);
}

static int watchdog_close(struct inode *inode, struct file *file)
{
	if (file->private_data)
		cloister_serve_meal(vitals, CLOISTER_MEAL_RESTING);
	return 0;
}

static const struct file_operations operations = {
	.owner = THIS_MODULE,
	.open = watchdog_open,
	.release = watchdog_close,
	.write = watchdog_write,
	.unlocked_ioctl = watchdog_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

static struct miscdevice watchdog = { .minor = WATCHDOG_MINOR,
				      .name = "watchdog",
				      .fops = &operations };

static void remove_watchdog(void *unused)
{
	misc_deregister(&watchdog);
}

int watchdog_add(struct device *owner)
{
	void *console = devm_memremap(owner, CLOISTER_CONSOLE_ADDRESS, PAGE_SIZE, MEMREMAP_WB);

	if (IS_ERR(console))
		return (int)PTR_ERR(console);
	vitals = cloister_vitals_of(console);
	if (!vitals->watchdog_ms)
		return 0;
	return misc_register(&watchdog) ?: devm_add_action_or_reset(owner, remove_watchdog, NULL);
}
