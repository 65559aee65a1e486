from antiphon.runtime.serving import run_supervised

from .service import GatewayService

if __name__ == "__main__":
    run_supervised(GatewayService)
