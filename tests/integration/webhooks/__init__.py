"""daemon/webhooks, and the events that the home stores for them."""
