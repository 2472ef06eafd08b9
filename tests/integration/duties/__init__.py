"""What daemons do by themselves: heartbeats, takeovers, requests from SQL and pruning."""
