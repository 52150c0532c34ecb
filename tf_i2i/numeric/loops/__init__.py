"""Kernels written as Python loops, which Numba compiles once for all shapes."""
