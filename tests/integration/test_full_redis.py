"""What users store, in a Redis that runs out of room."""

import pytest
from redis import OutOfMemoryError

from antiphon import LimitError, UnavailableError
from antiphon.core.settings import PronunciationSettings
from antiphon.pronunciation.entries import entry_id
from antiphon.pronunciation.store import Store
from antiphon.v1.pronunciation_pb2 import PronunciationEntry
from antiphon.v1.voices_pb2 import ClonedVoice
from antiphon.voice.cloning.store import CloneStore

LIMITS = PronunciationSettings()


def entry(number):
    lesson = {"word": f"name{number}", "recording": bytes(600_000)}
    return PronunciationEntry(version=1, lesson=lesson, phonemes="neɪm")


@pytest.fixture
def store(redis):
    store = Store(redis)
    store.redis.flushall()
    yield store
    store.redis.config_set("maxmemory", 0, "maxmemory-policy", "noeviction")
    store.redis.flushall()
    store.redis.close()


def test_removing_works_and_replicas_hear_of_it(store):
    store.put("a", [entry(0), entry(1)], LIMITS)
    first, second = (entry_id(entry(number).lesson) for number in range(2))
    stamp = store.tenant_stamps()["a"]
    store.redis.config_set("maxmemory", 1)
    with pytest.raises(OutOfMemoryError):
        store.redis.set("other", 1)
    store.remove("a", [first])
    assert list(store.stamps("a")) == [second]
    assert store.tenant_stamps()["a"] != stamp
    store.remove("a", [second])
    assert store.redis.keys("*:pronunciation:*") == []


def test_teaching_stops_before_it_evicts_a_saved_call(store):
    store.redis.config_set("maxmemory", "40mb", "maxmemory-policy", "volatile-lru")
    store.redis.set("call", bytes(200_000), ex=600)

    def teach_without_end():
        for number in range(100):
            store.put(f"tenant{number % 2}", [entry(number)], LIMITS)

    with pytest.raises(LimitError, match="maxmemory, which is 40 MB"):
        teach_without_end()
    assert store.redis.exists("call")
    store.remove("tenant0", list(store.stamps("tenant0"))[:2])
    store.put("tenant1", [entry(100)], LIMITS)


def test_nothing_is_stored_where_it_would_be_evicted(store, redis):
    store.redis.config_set("maxmemory-policy", "allkeys-lru")
    store.put("a", [entry(0)], LIMITS)  # with no limit, it evicts nothing
    store.redis.config_set("maxmemory", "40mb")
    with pytest.raises(UnavailableError, match="maxmemory-policy is allkeys-lru"):
        store.put("a", [entry(1)], LIMITS)
    with pytest.raises(UnavailableError, match="maxmemory-policy is allkeys-lru"):
        CloneStore(redis).put("a", ClonedVoice(name="ana"), most=1)
    store.remove("a", list(store.stamps("a")))
    assert store.redis.keys("antiphon:v1:a:*") == []
