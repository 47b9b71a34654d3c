"""The signals that ask a command to stop."""

import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def on_first(act: Callable[[], object], numbers: Sequence[int] = STOP_SIGNALS) -> None:
    """A second signal of the same kind ends the process at once."""

    def handle(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        act()

    for number in numbers:
        signal.signal(number, handle)


@contextmanager
def stopping_with(act: Callable[[], object], numbers: Sequence[int] = STOP_SIGNALS) -> Iterator[None]:
    """As `on_first`, within the block."""
    before = {number: signal.getsignal(number) for number in numbers}
    on_first(act, numbers)
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
