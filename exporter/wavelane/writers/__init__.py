"""Outputs other than Perfetto traces."""
