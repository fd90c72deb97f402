"""Readers of API traces. Each turns one format into the tables that `records` describes."""
