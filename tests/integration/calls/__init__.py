"""The methods that accept, change and show groups."""
