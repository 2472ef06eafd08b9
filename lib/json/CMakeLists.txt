settle_module(json settle_base PkgConfig::yajl m)
