/* SPDX-License-Identifier: GPL-2.0-only */
/* A model leaves out the step whose number is in OMIT, so one build checks all of its variants. */
byte omitted;

#define TAKES(name)	       (omitted != STEP_##name)
#define STEP(name, statements) if :: omitted != STEP_##name -> statements :: else fi

inline choose_omitted_step() {
	c_code { now.omitted = atoi(getenv("OMIT")); }
}
