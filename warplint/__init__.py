"""A static linter for CUDA-style Python kernels."""
