settle_module(core settle_model settle_base)
