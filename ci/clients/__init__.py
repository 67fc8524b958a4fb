# SPDX-License-Identifier: GPL-2.0-only
"""What the tests, the demo and the benchmarks use to drive the store."""
