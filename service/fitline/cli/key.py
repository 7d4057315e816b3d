"""`fitline key`."""

import sys
from argparse import ArgumentParser

from fitline.cli.serve import Command, with_settings
from fitline.settings import Settings, data_directory
from fitline.store.keys import kept_key


def configure(parser: ArgumentParser) -> Command:
    return with_settings(parser, _print_key)


def _print_key(settings: Settings) -> None:
    key, place = settings.api_key, "FITLINE_API_KEY"
    if not key:
        key, place = kept_key(settings.store, data_directory())
    print(f"From {place}:", file=sys.stderr)
    print(key)
