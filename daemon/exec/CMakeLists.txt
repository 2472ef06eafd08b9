settle_module(exec settle_pg settle_model settle_json settle_base)
