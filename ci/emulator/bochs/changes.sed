# SPDX-License-Identifier: GPL-2.0-only
# What ci/emulator/bochs/build changes in Bochs's main.cc, cpu/cpuid.cc and cpu/apic.cc.

# CPUs take turns of 256 instructions, not of one basic block, which is much faster.
s/^\( *\)BX_CPU(processor)->cpu_run_trace();/\1do & while (!BX_CPU(processor)->activity_state \&\& BX_CPU(processor)->icount - BX_CPU(processor)->icount_last_sync < 256);/
s/if (n == 0) n = quantum;/if (n == 0) n = 256;/

# After an exception, a CPU commits its handler's address, as cpu_loop() does for a lone one. Or else
# an NMI's exit just then saves the old RIP with the handler's stack, and the guest crashes.
s/BX_CPU(processor)->icount++;/& BX_CPU(processor)->prev_rip = BX_CPU(processor)->get_instruction_pointer(); BX_CPU(processor)->speculative_rsp = false;/

# With one thread a core, CPUID still gives threads a bit of the APIC id, and so pairs the cores.
s/ilog2(nthreads-1)+1/nthreads > 1 ? & : 0/

# An EOI ends the interrupt in service even if it has the number of the spurious one.
s/if ((Bit32u) vec != spurious_vector)/if (true)/
