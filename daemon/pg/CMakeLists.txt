settle_module(pg settle_loop settle_base PkgConfig::pq PkgConfig::event)
target_include_directories(settle_pg PUBLIC ${queries_folder})
