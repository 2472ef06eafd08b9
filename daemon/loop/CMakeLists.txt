settle_module(loop settle_base PkgConfig::event Threads::Threads)
