settle_module(pg settle_loop settle_base PkgConfig::pq PkgConfig::event)
