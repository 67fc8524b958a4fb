/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Root replaces a node's kernel again and again, with kernels of either KCB version that work,
 * refuse, fault or hang on trial. Its patience may run out at any moment. The cell must live, the
 * node must keep its work, and root must know which kernel runs.
 *
 * Names are those of driver/root/mailbox.c, and of handover.c in the kernel and in the hypervisor.
 */
#include "steps.inc"

#define STEP_REQUEST_BEFORE_SEQUENCE 1
#define STEP_LET_GO		     2
#define STEP_EXPORT		     3
#define STEP_CLEAR_REFUSED	     4
#define STEP_SET_RECOVERY	     5
#define STEP_IMPORT_INTO_COPY	     6
#define STEP_REHEARSE_ON_STAND_IN    7
#define STEP_CLEAR_RECOVERY	     8
#define STEP_STOP_IF_TOO_LATE	     9
#define STEP_OFFER_OTHER_SLOT	     10
#define STEP_OUTCOME_BEFORE_SEQUENCE 11
#define STEP_RECOVER		     12
#define STEP_SURVIVE_IF_RECOVERING   13

#define SWAPS	 3
#define NO_POINT 2

mtype = { SOUND, REFUSES, FAULTS, HANGS, DONE, REFUSED, FAILED, INVALID };

/* The kernels in the slots. One of version 2 also takes version 1. */
byte version[2] = 1;
mtype flaw[2] = SOUND;

/* The mailbox */
byte sequence, asked_slot, asked_version, answer_sequence;
mtype outcome;

/* The hypervisor's */
byte recovery = NO_POINT, start = NO_POINT, offered = 1;
bool nmi;

/* The cell's. A KCB is fresh if it holds all that the programs have done. */
byte slot, taken, kcb, kcb_version[2] = 1;
bool refused, fresh[2] = true;

inline cpu_recover(had_point) {
	d_step {
		had_point = start == NO_POINT && recovery != NO_POINT;
		if
		:: had_point -> start = recovery; recovery = NO_POINT
		:: else
		fi
	}
}

/* A triple fault. Without a way back, the cell fails. */
inline fault() {
	cpu_recover(had);
	assert(had || start != NO_POINT && TAKES(SURVIVE_IF_RECOVERING));
	false
}

inline send_answer(result) {
	if
	:: TAKES(OUTCOME_BEFORE_SEQUENCE) -> outcome = result; answer_sequence = taken
	:: else -> answer_sequence = taken; outcome = result
	fi
}

inline convert_into(copy, to_version) {
	d_step { fresh[copy] = fresh[kcb]; kcb_version[copy] = to_version }
}

inline prepare_kcbs() {
	if
	:: kcb_version[kcb] > version[slot] || flaw[slot] == REFUSES -> refused = true; fault()
	:: else ->
	   if
	   :: kcb_version[kcb] == version[slot]
	   :: else -> if
	      :: TAKES(IMPORT_INTO_COPY) -> convert_into(1 - kcb, version[slot])
	      :: else -> convert_into(kcb, version[slot])
	      fi
	   fi
	fi
}

inline stand_trial() {
	if
	:: !TAKES(REHEARSE_ON_STAND_IN) -> fresh[kcb] = false
	:: else
	fi;
	if
	:: flaw[slot] == FAULTS -> fault()
	:: flaw[slot] == HANGS -> false
	:: else
	fi;
	if
	:: !TAKES(REHEARSE_ON_STAND_IN) -> fresh[kcb] = true
	:: else
	fi;
	/* end_trial() */
	had = true;
	STEP(CLEAR_RECOVERY, d_step { had = recovery != NO_POINT; recovery = NO_POINT });
	STEP(STOP_IF_TOO_LATE, had) /* both idle() and the end of the exit see to this */
}

inline take_over() {
	STEP(OFFER_OTHER_SLOT, offered = 1 - slot);
	d_step {
		kcb = (kcb_version[kcb] == version[slot] -> kcb : 1 - kcb);
		assert(fresh[kcb] && kcb_version[kcb] == version[slot])
	}
	if
	:: taken != answer_sequence ->
	   send_answer((asked_slot == slot -> DONE : (refused -> REFUSED : FAILED)))
	:: else
	fi
}

/* The programs run until a request comes. */
inline serve_request() {
	d_step { fresh[0] = false; fresh[1] = false }
	end_running:
	do
	:: sequence == taken + 1 -> /* a signal may come at any time, so none is waited for */
	   d_step { next_slot = asked_slot; next_version = asked_version }
	   taken = sequence;
	   if
	   :: next_slot == 1 - slot && next_version <= version[slot] -> break
	   :: else -> send_answer(INVALID)
	   fi
	od
}

inline replace() {
	STEP(LET_GO, fresh[kcb] = true);
	if
	:: next_version != version[slot] ->
	   STEP(EXPORT, convert_into(1 - kcb, next_version); kcb = 1 - kcb)
	:: else
	fi;
	STEP(CLEAR_REFUSED, refused = false);
	STEP(SET_RECOVERY, recovery = slot);
	slot = next_slot
}

proctype cpu() {
	byte next_slot, next_version;
	bool had;

	do
	:: { /* from a cold start */
		prepare_kcbs();
		do
		:: take_over();
		   serve_request();
		   replace();
		   prepare_kcbs();
		   stand_trial()
		od
	   } unless {
		d_step { nmi -> nmi = false; slot = start; start = NO_POINT; recovery = NO_POINT }
	   }
	od
}

/* The CPU goes on for a while before the kick arrives. */
proctype kick() {
end_idle:
	do
	:: d_step { start != NO_POINT && !nmi -> nmi = true }
	od
}

inline slot_fill(spare) {
	assert(offered == spare && slot != spare && recovery == NO_POINT && start == NO_POINT);
	if
	:: version[spare] = 1
	:: version[spare] = 2
	fi;
	if
	:: flaw[spare] = SOUND
	:: flaw[spare] = REFUSES
	:: flaw[spare] = FAULTS
	:: flaw[spare] = HANGS
	fi
}

inline write_request() {
	asked_slot = 1 - known_slot;
	asked_version = (version[known_slot] <= version[asked_slot] -> version[known_slot] : 1)
}

inline send() {
	if
	:: TAKES(REQUEST_BEFORE_SEQUENCE) -> write_request(); sequence++
	:: else -> sequence++; write_request()
	fi
}

inline await_answer() {
	recovered = false;
	do
	:: answer_sequence == sequence -> break
	:: TAKES(RECOVER) && recovery != NO_POINT ->
	   cpu_recover(had);
	   recovered = recovered || had
	od
}

inline land() {
	d_step {
		known_slot = (outcome == DONE -> asked_slot : known_slot);
		assert(known_slot == slot);
		assert(outcome != REFUSED || flaw[asked_slot] == REFUSES);
		assert(outcome == DONE || recovered || flaw[asked_slot] != SOUND)
	}
}

init {
	byte known_slot;
	bool recovered, had;

	choose_omitted_step();
	atomic { run cpu(); run kick() }
	!fresh[0]; /* await_boot() */
	do
	:: sequence < SWAPS -> slot_fill(1 - known_slot); send(); await_answer(); land()
	:: else -> break
	od
}
