"""Where the listening models that come in the package are."""

from pathlib import Path

SHIPPED = Path(__file__).parent
