settle_module(model settle_base)
