settle_module(duties settle_calls)
