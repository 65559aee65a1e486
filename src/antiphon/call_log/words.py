"""The words that a call is found by."""

import hashlib
import re
import unicodedata

import regex

from ..core.phone_settings import plain_number
from ..net.proto_json import as_json
from ..v1.gateway_pb2 import CallRecord

# In scripts with no spaces, each character counts as a word.
_WORD = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]|[[\w]--[_\p{Han}]]+", regex.V1)
_ACCENTS = re.compile("[\u0300-\u036f]")


def plain_words(text: str) -> list[str]:
    """In lower case, and with no accents."""
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text.casefold()))
    return _WORD.findall(bare)


def words_of(record: CallRecord) -> set[str]:
    texts = [record.session_id, record.agent, record.caller, record.number]
    texts.append(plain_number(record.number))
    texts += [line.text for line in record.transcript]
    texts += [f"{use.tool} {use.arguments} {use.result}" for use in record.tools]
    texts += [str(value) for value in as_json(record.fields).values() if value is not None]
    return set(plain_words("\n".join(texts)))


def word_key(tenant: str, word: str) -> int:
    digest = hashlib.blake2b(f"{tenant} {word}".encode(), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)
