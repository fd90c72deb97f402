"""Which tracks a timeline has, and what goes on them."""
