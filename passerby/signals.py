"""Turns Ctrl-C, SIGTERM and a closed terminal into one KeyboardInterrupt."""

import signal


def interrupt_once() -> None:
    """The first signal interrupts the command. Later ones must not cut its clean-up short."""

    def interrupt(*_: object) -> None:
        ignore_signals()
        raise KeyboardInterrupt

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, interrupt)


def ignore_signals() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
