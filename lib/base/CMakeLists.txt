settle_module(base PkgConfig::sodium Threads::Threads)
