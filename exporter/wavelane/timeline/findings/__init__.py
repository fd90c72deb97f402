"""The analyses, drawn in the trace."""
