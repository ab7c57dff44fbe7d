"""The rules that ship with warplint, one a file. The docstring of each is its page."""
