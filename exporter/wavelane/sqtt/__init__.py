"""Thread-trace (SQTT) decoding: bytes to tokens, tokens to waves, waves to program counters.

A buffer is read twice. `survey` keeps the few tokens that describe the whole shader engine, and
`decode` then streams the instructions of the traced waves in batches.
"""
