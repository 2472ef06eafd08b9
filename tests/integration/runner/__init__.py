"""Running groups on targets: which database a name means, queues, and capacity."""
