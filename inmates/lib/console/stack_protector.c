// SPDX-License-Identifier: BSD-2-Clause
/* Where code built with a stack protector, as Debian's libfdt is, reports an overrun. */
#include <cloister/inmate/console.h>

_Noreturn void report_stack_overrun(void) __asm__("__stack_chk_fail");

void report_stack_overrun(void)
{
	panic("a stack buffer was overrun near %p", __builtin_return_address(0));
}
