"""One module per question about a capture. Each takes batches and keeps bounded state."""
