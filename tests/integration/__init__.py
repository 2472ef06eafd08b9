"""Tests of the real programs against a real PostgreSQL, in folders by subject."""
