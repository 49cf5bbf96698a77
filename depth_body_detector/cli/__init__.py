"""The `depth-body-detector` command: one module a subcommand."""
