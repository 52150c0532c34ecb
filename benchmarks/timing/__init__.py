"""The parts of `benchmarks.speed`: its cases, the work that each side does, and the clock."""
