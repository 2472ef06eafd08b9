pytest_plugins = ["support.fixtures", "support.lines"]
