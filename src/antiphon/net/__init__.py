"""Both ends of a connection: gRPC streams, ports and TLS."""
