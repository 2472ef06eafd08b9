settle_module(server settle_engine settle_protocol settle_loop PkgConfig::event PkgConfig::tls)
