"""The timeline of a thread trace."""
