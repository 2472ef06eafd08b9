"""One job on one connection: its statements, its transaction, its commit and its session."""
