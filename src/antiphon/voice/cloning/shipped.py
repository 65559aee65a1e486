"""What comes with the package: the cloning model, and prompts of the small voices."""

from pathlib import Path

MODEL = Path(__file__).parent / "model"
LANGUAGES = ("en", "es", "fr", "zh", "ja")  # of that model
STOCK_VOICES = ("ljspeech", "john")  # the first is for a server whose own voice has no prompt


def stock_file(name: str) -> Path:
    """As `antiphon voice export` writes it."""
    return Path(__file__).parent / "stock" / f"{name}.json"
