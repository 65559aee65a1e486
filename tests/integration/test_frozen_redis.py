"""What a change to voices or pronunciations reports when Redis freezes, and what it leaves."""

import contextlib
import time
import uuid

import pytest
from redis.connection import AbstractConnection
from support import kill_redis

from antiphon import UnavailableError
from antiphon.core.settings import PronunciationSettings
from antiphon.pronunciation.entries import entry_id
from antiphon.pronunciation.store import Store
from antiphon.v1.pronunciation_pb2 import PronunciationEntry
from antiphon.v1.voices_pb2 import ClonedVoice
from antiphon.voice.cloning.store import CloneStore

TIMEOUT_S = 1


class Voices:
    def __init__(self, url):
        self.store = CloneStore(url, TIMEOUT_S)
        self.tenant = uuid.uuid4().hex

    def put(self, name):
        self.store.put(self.tenant, ClonedVoice(name=name), 9)

    def remove(self, name):
        self.store.remove(self.tenant, name)

    def names(self):
        return {voice.name for voice in self.store.all(self.tenant)}


class Words:
    def __init__(self, url):
        self.store = Store(url, TIMEOUT_S)
        self.tenant = uuid.uuid4().hex

    @staticmethod
    def entry(name):
        return PronunciationEntry(version=1, lesson={"word": name, "ipa": "a"}, phonemes="a")

    def put(self, name):
        self.store.put(self.tenant, [self.entry(name)], PronunciationSettings())

    def remove(self, name):
        self.store.remove(self.tenant, [entry_id(self.entry(name).lesson)])

    def names(self):
        entries = self.store.get(self.tenant, list(self.store.stamps(self.tenant)))
        return {entry.lesson.word for entry in entries.values()}


@pytest.fixture(params=[Voices, Words])
def kept(request, redis):
    kept = request.param(redis)
    kept.put("old")
    return kept


CHANGES = [("put", "new", {"old", "new"}), ("remove", "old", set())]


@pytest.mark.parametrize(("change", "name"), [case[:2] for case in CHANGES])
def test_a_change_that_a_frozen_redis_refuses_is_not_made_when_it_thaws(redis, kept, change, name):
    with kill_redis(redis, freeze=True), pytest.raises(UnavailableError) as refusal:
        getattr(kept, change)(name)
    assert "unknown" not in str(refusal.value)
    time.sleep(0.05)  # for Redis to run whatever it was sent
    assert kept.names() == {"old"}


@pytest.mark.parametrize(("change", "name", "after"), CHANGES)
def test_a_change_whose_answer_is_lost_is_reported_as_unknown(
    redis, kept, change, name, after, monkeypatch
):
    send = AbstractConnection.send_packed_command
    with contextlib.ExitStack() as frozen:

        def freeze_at_the_write(connection, pieces, *more, **named):
            if any(word in b"".join(pieces) for word in (b"EVAL", b"EXEC", b"HDEL")):
                monkeypatch.undo()
                frozen.enter_context(kill_redis(redis, freeze=True))
            send(connection, pieces, *more, **named)

        monkeypatch.setattr(AbstractConnection, "send_packed_command", freeze_at_the_write)
        with pytest.raises(UnavailableError, match="unknown whether the change was made"):
            getattr(kept, change)(name)
    time.sleep(0.05)
    assert kept.names() == after


def test_a_pronunciation_is_written_though_another_writer_came_first(redis, monkeypatch):
    words = Words(redis)
    make_room = Store.make_room

    def after_a_rival(*arguments):
        monkeypatch.undo()
        words.put("rival")
        return make_room(*arguments)

    monkeypatch.setattr(Store, "make_room", after_a_rival)
    words.put("mine")
    assert words.names() == {"rival", "mine"}
