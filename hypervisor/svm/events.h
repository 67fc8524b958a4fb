/* SPDX-License-Identifier: GPL-2.0-only */
/* What the SVM back end delivers to a guest: exceptions, NMIs and single steps. */
#pragma once

#include "svm/vmcb.h"

void svm_raise_exception(enum exception vector);
void svm_raise_nmi(void);
void svm_step(void);
void svm_advance(unsigned int length);

void svm_exit_debug(void);
void svm_exit_iret(void);
/* First in each slow exit: an event whose delivery the exit cut short is delivered again. */
void svm_keep_interrupted_event(void);
/* Last in each slow exit. */
void svm_deliver_nmi(void);
