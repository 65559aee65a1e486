from antiphon.runtime.serving import run_supervised

from .servicer import PronunciationService

if __name__ == "__main__":
    run_supervised(PronunciationService)
