"""The `settle` command."""
