// SPDX-License-Identifier: GPL-2.0-only
/*
 * Every NMI exits, so the guest's own are injected; and an injected NMI blocks no others. So this
 * file keeps track of the guest being in its handler, until the next IRET has run (APM 15.20).
 */
#include "svm/events.h"

struct event_state {
	bool nmi_pending, in_nmi;
	bool at_iret; /* the handler's IRET has exited, and may not have run yet */
	bool stepping, guest_was_stepping;
	uint64_t iret_rip;
	uint64_t dr6; /* from before the step */
};

_Static_assert(sizeof(struct event_state) <= sizeof(this_cpu.arch.backend_state),
	       "room in struct cpu");

#define events (*(struct event_state *)this_cpu.arch.backend_state)

void svm_raise_exception(enum exception vector)
{
	vmcb.event_injection = exception_event(vector, vmcb.cr0);
}

void svm_raise_nmi(void)
{
	events.nmi_pending = true;
}

void svm_step(void)
{
	if (!events.stepping) {
		events.guest_was_stepping = vmcb.rflags & RFLAGS_TF;
		events.dr6 = vmcb.dr6;
	}
	events.stepping = true;
	vmcb.rflags |= RFLAGS_TF;
	vmcb.interrupt_state |= INTERRUPT_SHADOW; /* or a handler would run first */
}

void svm_exit_debug(void)
{
	bool ours = events.stepping && !events.guest_was_stepping;

	if (events.stepping) {
		events.stepping = false;
		exit_stepped();
	}
	if (!ours) {
		if (debug_holds(CLOISTER_PACE_WATCHED, vmcb.dr6))
			vmcb.dr6 = DR6_RESET;
		else
			svm_raise_exception(EXCEPTION_DB);
		return;
	}
	if (events.at_iret) /* which has loaded the guest's own flags */
		events.in_nmi = events.at_iret = false;
	else
		vmcb.rflags &= ~RFLAGS_TF;
	vmcb.dr6 = events.dr6;
}

void svm_advance(unsigned int length)
{
	vmcb.rip += length;
	vmcb.interrupt_state = 0;
	if (vmcb.rflags & RFLAGS_TF) {
		vmcb.dr6 |= DR6_BS;
		svm_exit_debug();
	}
}

void svm_exit_iret(void)
{
	vmcb.intercepts &= ~INTERCEPT(VMEXIT_IRET);
	events.at_iret = true;
	events.iret_rip = vmcb.rip;
}

void svm_keep_interrupted_event(void)
{
	uint64_t event = vmcb.exit_int_info;

	/* A software interrupt is its instruction, which runs again. */
	if (event & EVENT_VALID && FIELD(event, EVENT_TYPE) != EVENT_SOFTWARE)
		vmcb.event_injection = event;
	else
		vmcb.event_injection = 0;
	if (events.at_iret && !events.stepping && vmcb.rip != events.iret_rip)
		events.in_nmi = events.at_iret = false;
}

void svm_deliver_nmi(void)
{
	if (!events.nmi_pending || events.stepping)
		return;
	if (events.at_iret) {
		svm_step();
	} else if (!events.in_nmi && vmcb.event_injection & EVENT_VALID) {
		cpu_kick(this_cpu.self); /* to be back as soon as that event is delivered */
	} else if (!events.in_nmi) {
		vmcb.event_injection = NMI_EVENT;
		vmcb.intercepts |= INTERCEPT(VMEXIT_IRET);
		events.nmi_pending = false;
		events.in_nmi = true;
	}
}
