"""What runs when, and how a group ends: modes, order, limits, aborts, retries and undos."""
