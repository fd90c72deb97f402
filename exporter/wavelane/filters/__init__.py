"""Which records of an API trace are kept, and how they are laid out."""

from wavelane.filters.options import Options, Setting
from wavelane.filters.settings import make_options

__all__ = ["Options", "Setting", "make_options"]
