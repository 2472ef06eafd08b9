"""`settle migrate`."""
