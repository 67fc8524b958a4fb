# SPDX-License-Identifier: GPL-2.0-only
"""cloisterd's refusals and consoles, and child cells."""

import pytest

from machine.session import Cell

MIB = 1 << 20
HELLO = "/usr/lib/cloister/images/hello"


def names(machine):
    return [cell["name"] for cell in machine.json("cell list")]


def test_what_cannot_be_served_leaves_no_cell(machine):
    def refusal(node):
        result = machine.run(f"cloister cell run {machine.cell_file('x', node, image='hello')}")
        assert (result.status, len(result.stderr.splitlines()), names(machine)) == (1, 1, ["root"])
        return result.stderr

    machine.check("cloister pool set --cpu-count 1")
    assert "storage: file: /nowhere: No such file" in refusal('storage { file = "/nowhere"; };')
    assert "neither a regular file nor" in refusal('storage { file = "/dev/zero"; };')
    assert "share: path: /init: this is not a folder" in refusal('share { path = "/init"; };')
    for inner in 'storage { file = "/tmp/disk"; };', 'share1 { path = "/tmp/../tmp/inner"; };':
        assert "inside the writable share0" in refusal('share0 { path = "/tmp"; };' + inner)
    assert "x.dts is inside the writable share" in refusal('share { path = "."; };')
    assert "running already" in machine.run("cloisterd").stderr
    machine.kill_daemon()
    try:
        assert "cloisterd is not running" in refusal('share { path = "/tmp"; };')
    finally:
        machine.start_daemon()


def test_no_cells_files_lie_in_the_writable_share_of_another(machine):
    def create(name, body="", **properties):
        file = machine.cell_file(name, body, memory="2M", **properties)
        return machine.run(f"cloister cell create {file}").stderr

    share, inside = 'share { path = "/tmp/open"; };', 'inside the writable share of cell "sharer"'
    # The way to /tmp/detour leads through the share, and out again.
    machine.check(f"mkdir -p /tmp/open/below; cd /tmp/open/below; ln -sf {HELLO} image; "
                  f"ln -sf open/below/image /tmp/detour; cp {machine.cell_file('early')} .; "
                  "cloister cell create early.dts")
    assert 'cell "early" is in the way: /tmp/open/below/early.dts' in create("sharer", share)
    machine.check("cloister cell destroy early")
    assert create("sharer", share) == ""

    assert inside in create("late", image="/tmp/detour")
    assert inside in create("late", 'storage { file = "/tmp/open/disk"; };')
    assert inside in create("late", 'share { path = "/tmp/open/below"; read-only; };')
    assert create("late", share) == ""
    for command in "load late image", "create early.dts", "rules sharer early.dts":
        assert inside in machine.run(f"cd /tmp/open/below; cloister cell {command}").stderr


def test_a_console_is_kept_beyond_its_ring_but_not_without_end(machine):
    """The cell writes a piece only when the daemon has read the last."""
    cell = machine.run_cell("talker", kind="dataplane", image="/usr/bin/busybox", memory="64M",
                            arguments="awk '{ for (i = 0; i < $1; i++) printf \"%999d\\n\", ++n }'")
    for pieces in range(1, 4):
        cell.type("100")
        machine.until("[ $(cloister top --json | jq '.[1].console // 0') -ge "
                      f"{pieces * 100_000} ]")
        if pieces == 1:
            machine.restart_daemon()
    console = machine.json("cell console talker")
    assert (console["text"].split(), console["lost"]) == ([str(n) for n in range(1, 301)], 0)

    cell.type("1000000000")
    machine.until(f"[ $(cloister top --json | jq '.[1].console') -gt {5 * MIB} ]")
    assert int(machine.check("cat /run/cloister/cells/*/console* | wc -c")) <= 4 * MIB + 100


def test_a_dataplane_program_is_asked_to_stop(machine):
    cell = machine.run_cell("polite", kind="dataplane", image="/usr/bin/busybox", memory="64M",
                            arguments="sh -c 'trap \"echo bye; exit 0\" TERM; echo up; "
                                      "while :; do :; done'")
    cell.wait_for("up")
    assert machine.run("cloister cell stop polite --grace 200").stderr == ""
    assert (cell.console(), cell.show()["state"]) == ("up\nbye\n", "stopped")


@pytest.fixture
def parent(machine):
    machine.check(f"mkdir -p /tmp/family; cp {HELLO} /usr/bin/jq /tmp/family")
    return machine.run_linux("mother", 'share { path = "/tmp/family"; };', cpu_count=3,
                             memory="384M", boot_memory="256M", children=2)


def holdings(cell):
    shown = cell.show()
    return len(shown["cpus"]), shown["memory"] // MIB


@pytest.mark.long_only
def test_a_parent_pays_for_what_it_uploads(machine, parent):
    def request(words):
        return machine.run(f"cloister cell exec mother -- cloister-request {words}")

    # The pipe never ends, so the child is never asked for.
    parent.run("mkfifo /tmp/pipe; (setsid sh -c '(head -c 3000000 /dev/zero; sleep 999) >/tmp/pipe "
               "& echo $$ >/tmp/sender; exec cloister-request run slow /tmp/pipe --memory 4M' "
               "</dev/null >/dev/null 2>&1 &)")
    memory = "[ $(cloister cell show mother --json | jq .memory) = {} ]".format
    machine.until(memory(256 * MIB), 60)
    parent.run("kill $(cat /tmp/sender)")
    machine.until(memory(384 * MIB))

    machine.check(f"cp {HELLO} /tmp/family/padded; truncate -s 5M /tmp/family/padded")
    padded = "/run/shares/share/padded"
    assert "would have 130 MiB" in request(f"run one {padded} --memory 126M").stderr
    assert request(f"run one {padded} --memory 124M").status == 0
    assert "to pay for root's copy" in request(f"run two {padded} --memory 4M").stderr
    assert request("destroy one").status == 0
    assert holdings(parent) == (3, 384)


@pytest.mark.long_only
def test_a_child_can_run_on_the_core_kernel(machine, parent):
    machine.check("cp /usr/lib/cloister/images/counter /usr/bin/busybox /tmp/family")
    run = "cloister-request run {} /run/shares/share/{} --memory 48M --kind {}".format
    parent.run(run("one", "counter", "core"))
    parent.run(run("two", "busybox", "dataplane"))
    Cell(machine, "mother.one").wait_for("node 0: count 1,")
    assert holdings(parent) == (1, 256)
    parent.run("cloister-request destroy one; cloister-request destroy two")
    assert holdings(parent) == (3, 384)


def test_children_come_out_of_their_parent_and_end_with_it(machine, parent):
    def refusal(words):
        result = machine.run(f"cloister cell exec mother -- cloister-request {words}")
        assert result.status == 1
        return result.stderr

    hello = "/run/shares/share/hello"
    assert "can spare 128 MiB" in refusal(f"run big {hello} --memory 130M")
    assert "no CPU to spare" in refusal(f"run wide {hello} --memory 4M --cpu-count 3")
    assert "a child's name" in refusal(f"run a.b {hello} --memory 4M")
    assert "may have 2" in refusal(f"run clan {hello} --memory 4M --children 2")
    # Root has this program's libraries, and the child must not get them.
    thief = "run thief /run/shares/share/jq --memory 64M --kind dataplane"
    assert "needs the library" in refusal(thief)
    assert (names(machine), holdings(parent)) == (["root", "mother"], (3, 384))

    parent.run(f"for name in one two; do cloister-request run $name {hello} --memory 4M; done")
    assert holdings(parent) == (1, 256)
    assert Cell(machine, "mother.one").wait() == 0
    assert 'Hello from cell "mother.one"' in parent.run("cloister-request console one")
    assert parent.run("cloister-request list").split()[5:11] == [
        "one", "bare", "stopped", "4", "MiB", "1"]
    parent.run("cloister-request destroy one")
    assert holdings(parent) == (2, 256)
    assert "no child" in refusal("destroy one")

    parent.run("cloister-request latency 250")
    assert machine.json("top")[1]["tail_latency_ns"] == 250_000

    machine.kill_daemon()
    try:
        parent.type("poweroff -f")
        assert parent.wait() == 0
    finally:
        machine.start_daemon()
    machine.until("cloister cell list --json | "
                  f"jq -e 'length == 2 and .[1].memory == {384 * MIB}' >/dev/null")
    assert holdings(parent) == (3, 384)
