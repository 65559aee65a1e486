"""A download's progress where the hub client shows no bar, as in a container's log."""

import io
import logging
from typing import Any

from tqdm import tqdm

log = logging.getLogger(__name__)


class LoggedProgress(tqdm):  # type: ignore[misc]
    """Logs a line every 5 s, and so none for a small file."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options | {"file": io.StringIO(), "delay": 5, "mininterval": 5})

    def display(self, *_: Any, **__: Any) -> None:
        log.info("%s: %d of %d MB", self.desc, self.n / 1e6, (self.total or self.n) / 1e6)
