"""The actions of `rules`. Each has EXAMPLES, `add_arguments` and `run`, and its docstring says what it does."""
