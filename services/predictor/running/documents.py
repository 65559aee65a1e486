"""Search over a folder of text and Markdown files, with SQLite's full-text index."""

import asyncio
import hashlib
import logging
import re
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from antiphon.core.errors import AntiphonError, InvalidInputError, LimitError
from antiphon.text.files import read_text
from antiphon.tools.english import content_words
from antiphon.tools.identity import DOCUMENT_SEARCH, NOTHING_FOUND

from .tool import Arguments, RunnableTool, search_signature

SIGNATURE = search_signature(DOCUMENT_SEARCH, "Search this organisation's own documents.")
_SUFFIXES = ".md", ".markdown", ".txt", ".rst"
_MAX_BYTES = 50 << 20
_PASSAGE_CHARS = 300
_PASSAGES = 3
_MAX_TERMS = 12
# They shape a question, and its answer seldom repeats them.
_ASKING_WORDS = frozenset(
    "much many long often time know tell get need want like help doing going think say".split()
)

log = logging.getLogger(__name__)


def passages(text: str, title: str) -> Iterator[tuple[str, str]]:
    """(heading, a paragraph or some whole sentences of a long one)."""
    heading = title
    for block in re.split(r"\n\s*\n|^(#{1,6} .*)$", "\n".join(text.splitlines()), flags=re.M):
        if block and re.match(r"#{1,6} ", block):
            heading = block.strip("# ")
            continue
        passage = ""
        for sentence in re.split(r"(?<=[.?!])\s+|\n(?=\s*[-*|])", block or ""):
            words = sentence.split()
            if passage and len(passage) + len(sentence) > _PASSAGE_CHARS:
                yield heading, passage
                passage = ""
            for word in words:
                if len(passage) > 2 * _PASSAGE_CHARS:  # a run with no sentence marks
                    yield heading, passage
                    passage = ""
                passage = f"{passage} {word}".lstrip()
        if passage:
            yield heading, passage


def _files(folder: Path) -> list[Path]:
    return [
        path
        for path in sorted(folder.rglob("*"))
        if path.is_file() and not any(p.startswith(".") for p in path.relative_to(folder).parts)
    ]


def _stamp(folder: Path) -> object:
    """Changes with any edit."""
    return [(path, path.stat().st_mtime_ns, path.stat().st_size) for path in _files(folder)]


class Documents:
    """As they were when it was made."""

    def __init__(self, folder: Path) -> None:
        folder = folder.expanduser()
        if not folder.is_dir():
            raise InvalidInputError(f"the documents: {folder} is not a folder")
        files = _files(folder)
        texts = [path for path in files if path.suffix.lower() in _SUFFIXES]
        if not texts:
            raise InvalidInputError(f"the documents: {folder} has no {', '.join(_SUFFIXES)} file")
        if len(texts) < len(files):
            log.warning("%s: skipped %d files that are not text", folder, len(files) - len(texts))
        if sum(path.stat().st_size for path in texts) > _MAX_BYTES:
            raise LimitError(f"the documents: {folder} holds over {_MAX_BYTES >> 20} MB of text")
        self._index = sqlite3.connect(":memory:", check_same_thread=False)
        self._index.execute(
            "CREATE VIRTUAL TABLE passages USING fts5(heading, body, tokenize='porter unicode61')"
        )
        self._digest = hashlib.sha256()  # in cache keys, so that an edit shows
        for path in texts:
            text = read_text(path)
            self._digest.update(text.encode())
            rows = passages(text, re.sub("[_-]", " ", path.stem))
            self._index.executemany("INSERT INTO passages VALUES (?, ?)", rows)

    def tool(self) -> RunnableTool:
        async def search(arguments: Arguments) -> str:
            hits = self._hits(arguments["query"])
            best = [text for share, text in hits if share == hits[0][0]]
            return "\n".join(best[:_PASSAGES]) or NOTHING_FOUND

        return RunnableTool(SIGNATURE, search, self._digest.hexdigest())

    def _hits(self, query: str) -> list[tuple[float, str]]:
        """(share of the query's terms, passage): most terms first, then by BM25."""
        words = [word for word in content_words(query) if word not in _ASKING_WORDS]
        terms = [f'"{word.removesuffix(chr(39) + "s")}"' for word in dict.fromkeys(words)]
        if not (terms := terms[:_MAX_TERMS]):
            return []
        best = self._index.execute(
            "SELECT rowid, heading || ': ' || body FROM passages(?) ORDER BY rank LIMIT ?",
            (" OR ".join(terms), 2 * _PASSAGES),
        ).fetchall()

        def has(row: int, term: str) -> bool:
            found = self._index.execute("SELECT 1 FROM passages(?) WHERE rowid = ?", (term, row))
            return found.fetchone() is not None

        hits = [(sum(has(row, term) for term in terms) / len(terms), text) for row, text in best]
        return sorted(hits, key=lambda hit: -hit[0])

    def coverage(self, query: str) -> float:
        """The largest share of the query's terms that one passage holds."""
        return max((share for share, _ in self._hits(query)), default=0.0)


class AgentDocuments:
    """An index for each folder that an agent names."""

    def __init__(self) -> None:
        self._indexes: dict[str, Documents] = {}
        self._stamps: dict[str, object] = {}

    async def of(self, folder: str, refresh: bool) -> Documents:
        if refresh or folder not in self._indexes:
            await asyncio.to_thread(self._refresh, folder)
        return self._indexes[folder]

    def _refresh(self, folder: str) -> None:
        """After an edit that spoils it, the last index goes on answering."""
        stamp = None
        try:
            if (stamp := _stamp(Path(folder))) != self._stamps.get(folder):
                self._indexes[folder] = Documents(Path(folder))
        except (AntiphonError, OSError) as error:
            if folder not in self._indexes:
                raise InvalidInputError(str(error)) from None
            log.error("%s; the last good documents go on answering", error)
        self._stamps[folder] = stamp
