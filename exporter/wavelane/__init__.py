"""Turn what AMD's GPU profilers record into Perfetto timelines."""

__version__ = "0.1.0"
