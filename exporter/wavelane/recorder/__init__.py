"""Record regions, marks and counters from a Python program."""

from wavelane.recorder.annotations import Pointer
from wavelane.recorder.recorder import Recorder, Region

__all__ = ["Pointer", "Recorder", "Region"]
