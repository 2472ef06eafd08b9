settle_module(server settle_engine settle_protocol settle_loop settle_dashboard
              PkgConfig::event PkgConfig::tls)
