"""What Settle keeps in the home and the targets, and its SQL interface."""
