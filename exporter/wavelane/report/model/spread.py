"""Distributions as a report stores them."""

from typing import Annotated

from msgspec import Meta, Struct

from wavelane.analysis.tally import Lengths
from wavelane.findings import Count

MOST_SAMPLES = 255


class Spread(Struct):
    """Lengths of time. samples are all of them in rising order, or some at evenly spaced ranks."""

    count: Count
    total: Count
    median: Count
    p10: Count
    p90: Count
    samples: Annotated[list[Count], Meta(min_length=1)]


def spread(lengths: Lengths, samples: int = MOST_SAMPLES) -> Spread:
    median, p10, p90 = map(lengths.quantile, (0.5, 0.1, 0.9))
    return Spread(lengths.count, lengths.total, median, p10, p90, lengths.samples(samples))
