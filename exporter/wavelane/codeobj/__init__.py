"""Code objects: which function lies at an address, and what its instructions are."""
