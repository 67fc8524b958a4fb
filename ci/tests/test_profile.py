# SPDX-License-Identifier: GPL-2.0-only
"""`cloister costs` and `cell profile`."""

import json

import pytest


def test_a_profile_counts_what_a_workload_did_and_prices_it(machine):
    costs = machine.json("costs")
    assert costs["unit"] == "cycles" and all(costs["costs"].values())
    assert len(machine.json("cell list")) == 1

    file = machine.cell_file("work", image="exit-cost", cpu_count=2, arguments="rounds=100")
    machine.check(f"cloister cell create {file}; cloister cell load work")
    work = "sh -c 'cloister cell start work && cloister cell wait work --timeout 240'"
    prices = {"unit": "ns", "per_second": 1e9,
              "costs": dict.fromkeys(costs["costs"], 0) | {"hypercall": 2.5}}
    other = machine.put("other.json", "\ufeff" + json.dumps(prices, indent=1).replace("\n", "\r\n"))
    priced = f"cloister cell profile work --costs {other}"
    profile = json.loads(machine.check(f"{priced} --json -- {work}"))
    assert profile["counts"]["hypercall"] == 102  # with one to warm up, and its exit
    assert profile["overhead"] == 255
    assert profile["overhead_percent"] == pytest.approx(255e-7 / 2 / profile["seconds"])
    assert "Predicted: 0 cycles" in machine.check("cloister cell profile work --interval 0.01")

    there_and_back = "for n in 1 2; do cloister cell resize work --cpu-count $n; done"
    assert "resized meanwhile" in machine.run(f"{priced} -- sh -c '{there_and_back}'").stderr
    assert machine.json("cell profile root --interval 0.01")["name"] == "root"

    del prices["costs"]["ipi"]
    machine.put("other.json", json.dumps(prices))
    assert '"ipi" must be there' in machine.run(priced).stderr
    assert "false failed" in machine.run("cloister cell profile work -- false").stderr
