"""Findings for people and for CI: the stored report, its renderings, and comparing two."""
