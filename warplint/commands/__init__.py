"""The subcommands, one a module. `warplint.cli` lists them."""
