"""`train`, and the commands that train the small models."""

import logging
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..core.errors import InvalidInputError
from ..core.settings import DEFAULT_LLM, read_toml, validated
from ..text.files import read_lines
from .options import check_writable, require_extra

Intents = Annotated[Path, Argument(help="A folder of CLINC150, SLURP and Snips as TSV files.")]
Clips = Annotated[Path, Option(metavar="D", help="The clips. Run again to resume.")]
Weights = Annotated[Path, Option("--output", "-o", help="The weights to write.")]
Names = Annotated[Path, Argument(help="A TSV file with names in a column called word.")]
RecipeFile = Annotated[Path | None, Option(metavar="F", help="Sizes, steps and device, in TOML.")]
Work = Annotated[Path | None, Option(metavar="D", help="Checkpoints. Default: OUTPUT/work.")]

log = logging.getLogger(__name__)


@contextmanager
def _progress() -> Iterator[Callable[[str, int, int, str], None]]:
    """Bars on a terminal; elsewhere, a line for each tenth of a stage."""
    from rich.console import Console
    from rich.progress import Progress, TaskID, TextColumn

    console = Console(stderr=True)
    columns = *Progress.get_default_columns(), TextColumn("{task.fields[note]}")
    bars: dict[str, TaskID] = {}
    with Progress(*columns, console=console, disable=not console.is_terminal) as display:

        def report(stage: str, done: int, total: int, note: str) -> None:
            if stage not in bars:
                bars[stage] = display.add_task(stage, total=total, completed=done, note=note)
            display.update(bars[stage], completed=done, note=note)
            if not console.is_terminal and done * 10 // total > (done - 1) * 10 // total:
                log.info("%s %d/%d %s", stage, done, total, note)

        yield report


@contextmanager
def _only_run(output: Path, work: Path) -> Iterator[None]:
    from filelock import FileLock, Timeout

    if (output / "voice.json").exists() and not (work / "run.json").exists():
        raise InvalidInputError(f"{output} already holds another voice; choose a new folder")
    work.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(work / "lock", timeout=0):
            yield
    except Timeout:
        raise InvalidInputError(f"{work} is in use by another training run") from None


def train(
    texts: Annotated[list[Path], Argument(metavar="TEXT...", help="UTF-8, a sentence a line.")],
    output: Annotated[Path, Option("--output", "-o", help="The voice folder to make.")],
    teacher: Annotated[
        str, Option(help="A Piper voice's name or .onnx file.")
    ] = "en_US-ljspeech-medium",
    config: RecipeFile = None,
    work: Work = None,
) -> None:
    """Distil a streaming voice from a Piper voice. Run it again to resume."""
    require_extra("train", "torch")
    from ..models.store import piper_voice
    from ..training.config import TrainConfig
    from ..training.voice.recipe import Recipe

    recipe, lines = validated(TrainConfig, read_toml(config)), read_lines(texts)
    model, work = piper_voice(teacher), work or output / "work"
    with _only_run(output, work), _progress() as report:
        Recipe(model, lines, recipe, work, report).run(output)
    print(f'wrote {output}; try: antiphon say "Hello." -o hello.wav --voice {output}')


def train_cloning(
    output: Annotated[Path, Option("--output", "-o", help="The model folder to make.")],
    text: Annotated[
        list[str] | None,
        Option(metavar="LANGUAGE=F", help="For the teachers to say: UTF-8, a sentence a line."),
    ] = None,
    recordings: Annotated[
        list[Path] | None,
        Option(metavar="TABLE", help="Columns: file, transcript, and any speaker and language."),
    ] = None,
    config: RecipeFile = None,
    work: Work = None,
) -> None:
    """Train the model that clones voices. Run it again to resume."""
    require_extra("train", "torch")
    from ..training.cloning.config import CloningConfig
    from ..training.cloning.recipe import CloningRecipe
    from ..training.cloning.recordings import read_recordings

    if not (text or recordings):
        raise InvalidInputError("there is nothing to learn from: give --text or --recordings")
    texts: dict[str, list[str]] = {}
    for flag in text or ():
        language, _, file = flag.partition("=")
        if not file:
            raise InvalidInputError(f"--text needs a language and a file, as in en={flag}")
        texts.setdefault(language.strip().lower(), []).extend(read_lines([Path(file)]))
    recorded = [one for table in recordings or () for one in read_recordings(table)]
    recipe, work = validated(CloningConfig, read_toml(config)), work or output / "work"
    with _only_run(output, work), _progress() as report:
        CloningRecipe(texts, recorded, recipe, work, report).run(output)
    print(f'wrote {output}; to serve it, set voice.cloning_model = "{output}"')


def train_predictor(
    intents: Intents,
    output: Weights,
    statements: Annotated[
        Path | None, Option(metavar="F", help="Sentences that ask for nothing, one a line.")
    ] = None,
) -> None:
    """Train the classifier that tells which requests need a web search."""
    require_extra("train", "torch")
    from ..training.predictor import topics

    check_writable(output)
    topics.train(intents, read_lines([statements]) if statements else [], output)
    print(f"wrote {output}")


def train_corrections(intents: Intents, output: Weights) -> None:
    """Train the tagger that tells which words a speaker took back."""
    require_extra("train", "torch")
    from ..training.predictor import corrections

    check_writable(output)
    corrections.train(intents, output)
    print(f"wrote {output}")


def train_listener(
    texts: Annotated[list[Path], Argument(metavar="TEXT...", help="UTF-8 English.")],
    output: Weights,
    shards: Annotated[int, Option(min=1, help="How much synthetic speech to make.")] = 12,
    work: Clips = Path("listener-work"),
    speech: Annotated[
        list[Path] | None, Option(metavar="D", help="Recordings of people, in English.")
    ] = None,
    steps: Annotated[int, Option(min=20, help="Of the second stage.")] = 2200,
) -> None:
    """Train the phone recogniser that hears the recordings of taught words."""
    require_extra("train", "torch")
    from ..training.pronunciation.excerpts import recordings_in
    from ..training.pronunciation.recipe import train

    check_writable(output)
    lines, recordings = read_lines(texts), recordings_in(speech or [])
    with _progress() as report:
        train(lines, recordings, shards, steps, work, output, report)
    print(f"wrote {output}")


def train_spelling(
    names: Annotated[list[Path], Argument(metavar="NAMES...", help="TSV files: word and ipa.")],
    output: Weights,
    cmudict: Annotated[Path | None, Option(metavar="F", help="CMUdict's cmudict.dict.")] = None,
    steps: Annotated[int, Option(min=40, help="Of 96 words each.")] = 6000,
) -> None:
    """Train the model that tells how a taught name's spelling may be said."""
    require_extra("train", "torch")
    from ..training.pronunciation.dictionaries import read_cmudict, read_dictionary
    from ..training.pronunciation.spelling import train

    check_writable(output)
    entries = [entry for path in names for entry in read_dictionary(path)]
    with _progress() as report:
        train(entries, read_cmudict(cmudict) if cmudict else (), steps, output, report)
    print(f"wrote {output}")


def train_turns(
    dialogues: Annotated[Path, Argument(help="A folder of TSV files: dialogue, speaker, text.")],
    intents: Intents,
    text: Annotated[Path, Argument(help="English sentences, one a line.")],
    names: Names,
    output: Annotated[Path, Option("--output", "-o", help="The model folder to make.")],
    held_out: Annotated[
        str, Option(metavar="NAME", help="The file of dialogues whose subject is only tested on.")
    ] = "taskmaster4",
    steps: Annotated[int, Option(min=100, help="Of 64 examples each.")] = 4000,
) -> None:
    """Train the model that tells from the words whether a turn is over."""
    require_extra("bench", "torch", "transformers")
    from ..models.store import checkpoint
    from ..tools.classifier import ENCODER
    from ..training.dictation.names import read_names
    from ..training.end_of_turn import recipe as turns
    from ..training.end_of_turn.corpus import ExampleMaker, examples, read_dialogues

    tested = dialogues / f"{held_out}.tsv"
    files = [file for file in sorted(dialogues.glob("*.tsv")) if file != tested]
    if not files or not tested.is_file():
        raise InvalidInputError(f"{dialogues} must hold {tested.name}, and other TSV files")
    output.mkdir(parents=True, exist_ok=True)
    unseen = list(ExampleMaker(read_names(names), seed=0).from_dialogues(read_dialogues([tested])))
    training = examples(files, intents, read_lines([text]), read_names(names))
    model = turns.Model(*turns.pruned(checkpoint(ENCODER), training))
    with _progress() as report:
        turns.fit(model, training, steps, report)
    turns.save(model, output)
    print(f"wrote {output}; right on {held_out}: {turns.accuracy(model, unseen)}")


def train_waits(
    model: Annotated[Path, Argument(help="A folder that train-turns has made.")],
    speech: Annotated[
        list[Path], Argument(help="Folders of people's whole turns, a kind of talk in each.")
    ],
) -> None:
    """Fit the weights that turn a pause's evidence into a wait, and add them to the model."""
    require_extra("train", "torch")
    from ..bench.caller import trimmed
    from ..bench.figures import audio_files
    from ..core.asr_settings import AsrSettings
    from ..recognition.end_of_turn.decision import SHORTEST_WAIT_MS
    from ..recognition.end_of_turn.words import TurnWords
    from ..training.end_of_turn import waits
    from ..training.end_of_turn.pauses import PauseFinder

    words = TurnWords(model)
    finder = PauseFinder(AsrSettings(), 0.9 * SHORTEST_WAIT_MS)
    kinds = [[finder.pauses(trimmed(file)) for file in audio_files([each])] for each in speech]
    waits.save(weights := waits.fit(kinds, words), model)
    print(f"added to {model}: {weights}")


def train_agent(
    output: Weights,
    more: Annotated[
        list[Path] | None, Argument(metavar="CALLS...", help="Your own, beside the shipped ones.")
    ] = None,
    epochs: Annotated[int, Option(min=1)] = 2,
) -> None:
    """Tune the built-in LLM's adapter for calling tools. Run again to resume."""
    require_extra("train", "torch")
    from ..models.store import checkpoint
    from ..training.agent.recipe import CALLS, tune

    check_writable(output)
    files = [*sorted(CALLS.glob("*.txt")), *(more or ())]
    work = output.with_suffix(".checkpoint")
    with _progress() as report:
        tune(checkpoint(DEFAULT_LLM), files, epochs, work, output, report)
    work.unlink()
    print(f"wrote {output}")


def train_dictation(
    text: Annotated[
        Path, Argument(help="A folder with en.txt, es.txt and fr.txt: a sentence a line.")
    ],
    names: Names,
    output: Weights,
    kokoro: Annotated[
        Path | None, Option(metavar="D", help="A folder of Kokoro's voices, beside Piper's six.")
    ] = None,
    people: Annotated[
        Path | None,
        Option(metavar="TSV", help="English dictation: file, speaker and transcript, in words."),
    ] = None,
    work: Clips = Path("dictation-work"),
) -> None:
    """Train the head that hears spelled names and strings of digits."""
    require_extra("train", "torch")
    from ..recognition.dictation.symbols import LANGUAGES
    from ..training.dictation import recipe
    from ..training.dictation.names import read_names
    from ..training.dictation.voices import voices

    check_writable(output)
    if not shutil.which("espeak-ng"):
        raise InvalidInputError(
            "this needs the espeak-ng program: install the package of that name"
        )
    files = sorted(kokoro.glob("*.bin")) if kokoro else []
    if kokoro and not files:
        raise InvalidInputError(f"{kokoro} holds no Kokoro voice, such as af_heart.bin")
    sentences = {code: read_lines([text / f"{code}.txt"]) for code in LANGUAGES}
    speakers = list(voices(read_names(names), sentences, files, people))
    with _progress() as report:
        recipe.train(recipe.gather(speakers, work, report), output, report)
    print(f"wrote {output}")


def train_names(
    lists: Annotated[list[Path], Argument(metavar="LIST...", help="A name starts each line.")],
    output: Annotated[Path, Option("--output", "-o", help="The table to write.")],
) -> None:
    """Count which letters follow which in names, for hearing them spelled."""
    from ..training.dictation.names import letter_odds, save

    check_writable(output)
    words = (line.split()[0] for line in read_lines(lists))
    if not (names := [word for word in words if word.isascii() and word.isalpha()]):
        raise InvalidInputError("no line starts with a name in the letters A to Z")
    save(letter_odds(names), output)
    print(f"wrote {output}")


def train_greetings(
    texts: Annotated[
        list[Path], Argument(metavar="TEXT...", help="What people say, a sentence a line.")
    ],
    output: Weights,
) -> None:
    """Fit the model that tells a person who picks up from a machine. It takes a minute."""
    require_extra("train", "torch")
    from ..training import greetings

    check_writable(output)
    greetings.train(list(read_lines(texts)), output)
    print(f"wrote {output}")


def train_lexicon(
    texts: Annotated[list[Path], Argument(metavar="TEXT...", help="UTF-8 English, and names.")],
    output: Annotated[Path, Option("--output", "-o", help="The JSON file to write.")],
) -> None:
    """List known words and endings, which tell a taught name's forms from its look-alikes."""
    from ..training.pronunciation.lexicon import write_lexicon

    check_writable(output)
    write_lexicon(read_lines(texts), output)
    print(f"wrote {output}")
