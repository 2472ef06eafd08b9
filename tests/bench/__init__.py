"""The benchmark that `./dev bench` runs.

    rig       the PostgreSQL server, and one trial's database and daemon
    peers     the same work through pgbench, graphile-worker and pg-boss
    rows      what is measured
    figures   medians, ranges and targets, as a table
"""
