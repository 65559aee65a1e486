"""Logs go to stderr, one short line each."""

import logging
import os


def start_logging(source: str) -> None:
    logging.basicConfig(format=f"{source}: %(message)s", level=logging.WARNING)
    logging.getLogger("antiphon").setLevel(os.environ.get("ANTIPHON_LOG", "INFO").upper())
