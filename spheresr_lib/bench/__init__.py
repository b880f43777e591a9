"""Benchmarks: each case times our code beside a baseline, in the same run."""
