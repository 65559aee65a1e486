from antiphon.runtime.serving import run_supervised

from .edge.grpc import GatewayService

if __name__ == "__main__":
    run_supervised(GatewayService)
