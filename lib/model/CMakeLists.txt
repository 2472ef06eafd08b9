settle_module(model settle_json)
