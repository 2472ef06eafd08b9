"""Schedules: duties/scheduler.c, calls/schedule and `settle schedule`."""
