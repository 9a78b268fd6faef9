"""Byname's measurements. `docs/benchmarks.md` has the figures and how to read them."""
