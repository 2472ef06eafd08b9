settle_module(calls settle_runner)
