"""The Perfetto protobuf encoder. It knows nothing of GPUs."""
