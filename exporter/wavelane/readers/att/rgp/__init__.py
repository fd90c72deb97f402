"""Radeon GPU Profiler captures, in their two containers."""
