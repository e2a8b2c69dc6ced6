"""Errors whose message is written for the user: the thing, the cause and the next step."""


class PasserbyError(Exception):
    """Something failed. Commands print the message and exit with `status`."""

    status = 1


class InputError(PasserbyError):
    """A file, option or setting that the user gave cannot be used."""

    status = 2
