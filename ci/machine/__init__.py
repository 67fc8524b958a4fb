# SPDX-License-Identifier: GPL-2.0-only
"""The emulated machine behind ci/vm."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

TOP = Path(__file__).resolve().parents[2]
BUILD = TOP / "build"

STATUS_REFUSED = 1
STATUS_TIMEOUT = 124
STATUS_LOST = 125


class Failure(Exception):
    """Ends ci/vm with one sentence and a status."""

    def __init__(self, sentence: str, status: int = STATUS_REFUSED) -> None:
        super().__init__(sentence)
        self.status = status


class Resources(ExitStack):
    """An ExitStack that is known to swallow no exception."""

    def __exit__(self, *exception: Any) -> None:  # type: ignore[override]
        super().__exit__(*exception)
