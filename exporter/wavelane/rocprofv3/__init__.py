"""Check the parameters of a capture, and run rocprofv3 with them."""
