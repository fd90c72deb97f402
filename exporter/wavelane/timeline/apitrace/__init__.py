"""The timeline of API traces: processes with their threads, and GPUs with their queues."""
