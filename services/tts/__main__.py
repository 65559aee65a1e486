from antiphon.runtime.serving import run_supervised

from .servicer import TtsService

if __name__ == "__main__":
    run_supervised(TtsService)
