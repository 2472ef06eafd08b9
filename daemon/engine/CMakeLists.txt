settle_module(engine settle_duties)
