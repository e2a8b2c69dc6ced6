"""`passerby models`: lists, downloads and removes models."""

from collections.abc import Sequence

from rich.console import Console
from rich.filesize import decimal
from rich.table import Table

from passerby.config.catalogue import CATALOGUE
from passerby.experts import store


def list_models() -> None:
    """Shows the models that can be named, and which of them are on this machine."""
    stored = store.stored_models()
    table = Table("Model", "State", "Licence", "What it is", box=None, pad_edge=False)
    for name, entry in CATALOGUE.items():
        if entry.included:
            state = "included"
        elif name in stored:
            state = f"downloaded, {decimal(stored[name])}"
        else:
            state = f"to download, {decimal(entry.size_bytes)}"
        table.add_row(name, state, entry.licence, entry.summary)
    for name in sorted(stored.keys() - CATALOGUE.keys()):
        table.add_row(name, f"downloaded, {decimal(stored[name])}", "", "From Hugging Face")
    console = Console(markup=False, highlight=False)
    console.print(table)
    console.print(f"\nDownloads are kept in {store.store_folder()}", soft_wrap=True)


def download_models(names: Sequence[str]) -> None:
    """Downloads catalogue models or Hugging Face repositories."""
    for name in names:
        print(f"{name} is in {store.download(name)}")


def remove_models(names: Sequence[str]) -> None:
    """Deletes downloaded models."""
    for name in names:
        store.remove(name)
        print(f"Removed {name}")
