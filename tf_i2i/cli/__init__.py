"""One module per command: its docstring is its help, with `define_flags(values)` and `run(values)`."""
