"""The Python surface. Import its names from `wavelane` itself."""
