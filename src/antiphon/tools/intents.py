"""Public requests, labelled by people with intents, read as our topics.

CLINC150 (Larson et al.), SLURP (Bastianelli et al.) and Snips (Coucke et al.), as TSV files with
the columns text and label. The mapping from their intents to topics is model-labelled.
"""

import csv
import io
import zlib
from dataclasses import dataclass
from importlib.resources.abc import Traversable
from pathlib import Path

from ..core.errors import InvalidInputError

_TOPIC_OF = {
    intent: topic
    for topic, intents in {
        "weather": "weather GetWeather weather_query",
        "places": "restaurant_suggestion restaurant_reviews accept_reservations how_busy "
        "travel_suggestion directions recommendation_locations",
        "exchange": "exchange_rate qa_currency",
        "markets": "qa_stock",
        "news": "news_query travel_alert",
        "traffic": "traffic distance transport_traffic",
        "transit": "flight_status carry_on transport_query",
        "events": "recommendation_events recommendation_movies SearchScreeningEvent",
        "recipes": "recipe ingredients_list cook_time ingredient_substitution meal_suggestion "
        "food_last cooking_recipe cooking_query",
        "facts": "definition plug_type vaccines international_visa timezone calories "
        "nutrition_info qa_factoid qa_definition",
    }.items()
    for intent in intents.split()
}
# Each of these mixes requests that need a look-up with others, so its label decides nothing.
_UNDECIDED = frozenset(
    "oos general_quirky takeaway_query book_flight book_hotel car_rental fun_fact time "
    "datetime_query datetime_convert next_holiday measurement_conversion oil_change_how jump_start "
    "improve_credit_score music_query SearchCreativeWork".split()
)


@dataclass(frozen=True)
class Labelled:
    text: str
    topic: str  # or "none"
    source: str


def read_rows(path: Traversable) -> list[dict[str, str]]:
    with io.StringIO(path.read_text(encoding="utf-8-sig")) as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE, restval=""))


def read_intents(folder: Path) -> tuple[list[Labelled], list[Labelled]]:
    """(for training, held out). Files named `*_train` train, and `*_val` or `*_test` never do.
    Of any other, such as SLURP's `*_devel`, one third is held out by a hash of the text.
    """
    training: list[Labelled] = []
    held_out: list[Labelled] = []
    for path in sorted(folder.glob("*.tsv")):
        source, _, split = path.stem.rpartition("_")
        for row in read_rows(path):
            if row.get("label") and row.get("text") and row["label"] not in _UNDECIDED:
                request = Labelled(row["text"], _TOPIC_OF.get(row["label"], "none"), source)
                by_hash = split != "train" and zlib.crc32(row["text"].encode()) % 3 == 0
                (held_out if by_hash or split in ("val", "test") else training).append(request)
    if not training and not held_out:
        raise InvalidInputError(f"{folder} has no TSV file with the columns text and label")
    unseen = {request.text.casefold() for request in held_out}
    return [request for request in training if request.text.casefold() not in unseen], held_out
