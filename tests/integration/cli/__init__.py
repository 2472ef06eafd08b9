"""The `settle` command."""


def map_one(cli, sql, cell, *flags, expect):
    """`settle map` on a file with one cell for the statement."""
    return cli("map", "--new-key", "-c", sql, "--csv", "-", "--columns", "v", "--json", *flags,
               input=f"n;v\n1;{cell}\n", expect=expect)
