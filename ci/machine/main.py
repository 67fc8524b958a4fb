# SPDX-License-Identifier: GPL-2.0-only
"""One run of the machine, from the command line to the script's status."""

import re
import signal
import sys
import tempfile
from pathlib import Path
from types import FrameType

from . import STATUS_REFUSED, TOP, Failure, bochs, qemu
from .children import run
from .disks import make_disks
from .options import Options, check, parse
from .relay import Relay

LOG_LINES_SHOWN = 40
ENDING_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT)
EMULATOR_CHATTER = re.compile(r"terminating on signal|^0+[ie]\[")  # QEMU's, and Bochs's
TERMINAL_CONTROLS = re.compile(r"\x1b\[[0-9;=?]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def unwind(number: int, _frame: FrameType | None) -> None:
    for other in ENDING_SIGNALS:
        signal.signal(other, signal.SIG_IGN)
    sys.exit(128 + number)


def read_script(options: Options) -> bytes | None:
    """None asks for a shell on the terminal."""
    if options.script:
        return options.script.read_bytes().removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")
    return None if sys.stdin.isatty() else b"exec sh\n"


def end_of_log(log: Path) -> str:
    text = TERMINAL_CONTROLS.sub("", log.read_text(errors="replace")) if log.exists() else ""
    return "\n".join(text.strip().splitlines()[-LOG_LINES_SHOWN:])


def boot(options: Options, script: bytes | None, folder: Path) -> int:
    log = options.log or folder / "boot.log"
    with Relay(terminal=script is None, pass_input=options.stdin or not options.script) as relay:
        sockets = relay.emulator_sockets()
        disks = make_disks(options, script, list(sockets), folder)
        if script is None:
            print("ci/vm: booting; `exit` or Ctrl-\\ ends the machine", file=sys.stderr)
        try:
            with (bochs.emulator(options, folder, log, sockets) if options.vendor == "intel" else
                  qemu.emulator(options, disks, folder, log, sockets)):
                return relay.run(options.timeout)
        except Failure as failure:
            raise explained(failure, log, folder / "emulator.log") from None


def explained(failure: Failure, log: Path, emulator_log: Path) -> Failure:
    said = "\n".join(line for line in end_of_log(emulator_log).splitlines()
                     if not EMULATOR_CHATTER.search(line))
    booted = end_of_log(log)
    if said and not booted:
        return Failure(f"the emulator did not start: {said}")
    return Failure(f"{failure}. The boot log ends:\n{booted or '(empty)'}\n{said}".rstrip(),
                   failure.status)


def main(arguments: list[str]) -> int:
    options = parse(arguments)
    for number in ENDING_SIGNALS:
        signal.signal(number, unwind)
    try:
        if options.vendor == "intel":
            bochs.check(options)
        check(options)
        script = read_script(options)
        run([TOP / "ci/deps", "packages"])
        with tempfile.TemporaryDirectory(prefix="cloister-vm-") as folder:
            return boot(options, script, Path(folder))
    except Failure as failure:
        print(f"ci/vm: {failure}", file=sys.stderr)
        return failure.status
    except OSError as error:
        print(f"ci/vm: {error.filename or 'error'}: {error.strerror}", file=sys.stderr)
        return STATUS_REFUSED
