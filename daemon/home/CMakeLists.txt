settle_module(home settle_core settle_store settle_loop)
