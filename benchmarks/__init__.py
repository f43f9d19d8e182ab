"""Speed and memory beside the best available alternatives. Run `python -m benchmarks`."""
