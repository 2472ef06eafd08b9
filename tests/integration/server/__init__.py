"""The socket and the metrics port: the protocol, access and limits."""
