"""The `passerby` command."""


def main() -> None: ...
