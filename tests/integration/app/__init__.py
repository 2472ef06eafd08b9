"""The daemon as a process: its configuration, its log, reloading and stopping."""
