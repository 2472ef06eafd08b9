settle_module(webhooks settle_home PkgConfig::curl)
