"""What the GPU does, as pure functions and tables."""
