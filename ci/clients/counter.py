# SPDX-License-Identifier: GPL-2.0-only
"""A client in root that counts up in a server of the Redis protocol, and keeps the replies."""

from machine.session import Machine

REPLIES = "/tmp/counter-replies"


class Counter:
    def __init__(self, machine: Machine, address: str = "10.0.2.20") -> None:
        self.machine, self.connect = machine, f"nc {address} 6379"
        self.process = ""

    def ask(self, command: str) -> str:
        """The reply's last line."""
        script = f"printf '%s\\r\\nQUIT\\r\\n' '{command}' >/tmp/question"
        return self.machine.check(
            f"{script}; timeout 200 {self.connect} -e sh -c 'cat /tmp/question; cat >/tmp/answer'; "
            "cat /tmp/answer").splitlines()[-2]

    def start(self) -> None:
        """Sends each increment once the one before has been acknowledged."""
        loop = f"while printf \"INCR count\\r\\n\" && read -r n; do echo $n >>{REPLIES}; done"
        self.process = self.machine.check(
            f": >{REPLIES}; {self.connect} -e sh -c '{loop}' >/dev/null 2>&1 & echo $!")

    def wait_for(self, more: int) -> None:
        goal = int(self.machine.check(f"wc -l <{REPLIES}")) + more
        self.machine.until(f"[ $(wc -l <{REPLIES}) -ge {goal} ]")

    def stop(self) -> int:
        """Returns the last count that was acknowledged."""
        self.machine.run(f"kill {self.process}")
        counts = [int(line[1:]) for line in self.machine.check(f"cat {REPLIES}").split()]
        assert counts == list(range(counts[0], counts[0] + len(counts)))
        return counts[-1]

    def check(self, acknowledged: int) -> None:
        assert int(self.ask("GET count")) in (acknowledged, acknowledged + 1)
