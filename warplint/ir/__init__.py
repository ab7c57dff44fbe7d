"""The forms that code takes after parsing: a small syntax tree for host code, and SSA graphs for kernels."""
