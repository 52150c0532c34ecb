"""The exact training step on a GPU machine that has JAX and no TensorFlow.

`lower` writes the step as a StableHLO program, `replay` trains with it there, and `speed` times it.
"""
