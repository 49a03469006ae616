"""The `plumehound` command."""
