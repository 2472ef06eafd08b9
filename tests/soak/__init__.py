"""A steady load for a long time, after which nothing may still be growing."""
