"""One reader per input format. None knows of Perfetto."""
