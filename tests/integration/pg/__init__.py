"""PostgreSQL as Settle finds it: connecting, its settings, and its failures."""
