"""The manual and the demo, run as they are written."""
