"""`fitline key`."""

import sys
from argparse import ArgumentParser

from fitline.cli import Command
from fitline.cli.serve import with_settings
from fitline.settings import Settings, data_directory
from fitline.store.keys import KeptKey


def configure(parser: ArgumentParser) -> Command:
    return with_settings(parser, _print_key)


def _print_key(settings: Settings) -> None:
    """It never makes one: only a server knows whether it would use it."""
    key, source = settings.api_key, "FITLINE_API_KEY"
    if not key:
        kept = KeptKey(settings.store, data_directory())
        key, source = kept.read(), f"{kept.place} (a server with FITLINE_API_KEY takes only that)"
        if not key:
            sys.exit(
                f"fitline: No key is kept in {kept.place}. A server makes one when it first "
                "listens beyond loopback without FITLINE_API_KEY. If yours has that variable, it "
                "is the key. If it has another store, give the same --store here."
            )
    print(f"From {source}:", file=sys.stderr)
    print(key)
