"""The files of a thread trace: raw buffers, code objects and what describes them."""
