"""Where one stream's call is kept, if anywhere."""

from dataclasses import dataclass

from antiphon.v1.saved_call_pb2 import SavedCall

from .checkpoints import Checkpoints
from .recordings import Recordings


@dataclass(frozen=True)
class Keeping:
    checkpoints: Checkpoints | None = None
    recordings: Recordings | None = None  # if the call is to be recorded
    resumed: SavedCall | None = None
