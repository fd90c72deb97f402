import zlib
from io import BytesIO

import numpy as np
from isal import isal_zlib
from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace

from wavelane.parallel import Behind
from wavelane.pftrace.deflate import Deflater
from wavelane.pftrace.schema import packet_holding


def deflated(data):
    file = BytesIO()
    Deflater(file.write, Behind(False, 0)).write(np.frombuffer(data, np.uint8), len(data))
    return file.getvalue()


def test_the_bytes_do_not_depend_on_where_in_memory_the_compressor_lies():
    data = b"".join(b"packet" + bytes([n % 7, n % 251]) for n in range(40))
    neighbours, results = [], set()
    for _ in range(4000):
        neighbours.append(isal_zlib.compressobj(0))  # Takes the place that the last one had.
        results.add(deflated(data))
    assert len(results) == 1
    assert zlib.decompress(Trace.FromString(results.pop()).packet[0].compressed_packets) == data


def chunks(trace):
    return [it.compressed_packets for it in Trace.FromString(trace).packet]


def test_a_chunk_that_does_not_shrink_is_split_between_its_packets():
    generator = np.random.default_rng(1)
    sizes = [100, 200_000, *generator.integers(0, 3000, 1000)]
    packets = b"".join(packet_holding("interned_data", generator.bytes(it)) for it in sizes)
    found = chunks(deflated(packets))
    assert len(found) > 3 and max(map(len, found)) < 512 * 1024
    found = list(map(zlib.decompress, found))
    assert b"".join(found) == packets
    assert all(it.startswith(b"\n") and it.endswith(b"P\x01") for it in found)
