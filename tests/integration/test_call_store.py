import asyncio

import pytest
from redis import Redis

from antiphon import UnavailableError
from antiphon.net.ports import claim_port
from antiphon.services.gateway.storage.store import RedisCalls, call_key


async def test_only_the_owner_saves_but_anyone_adds_outcomes_and_all_of_it_expires(redis):
    store, key = RedisCalls(redis, expiry_s=1), call_key("acme", "secret")
    first, stale = b"first", b"stale"
    assert await store.take(key, "b") is None
    assert await store.save(key, "a", first, [])
    assert await store.read(call_key("rival", "secret")) is None
    assert await store.take(key, "b") == first
    assert not await store.save(key, "a", stale, [b"paid"])
    assert (await store.read(key), await store.outcomes(key)) == (first, [b"paid"])
    with Redis.from_url(redis) as client:  # other tests' calls are the default tenant's
        assert len(client.keys("*:acme:call:*")) == 2
        await asyncio.sleep(1.1)
        assert client.keys("*:acme:call:*") == []
    await store.close()


async def test_a_redis_that_never_answers_is_given_up(caplog):
    with claim_port("127.0.0.1", 0) as silent:
        store = RedisCalls(f"redis://127.0.0.1:{silent.getsockname()[1]}", expiry_s=1)
        for _ in range(2):
            with pytest.raises(UnavailableError):
                await store.save(call_key("acme", "secret"), "a", b"call", [])
        await store.close()
    assert caplog.text.count("cannot be resumed") == 1
