"""The gateway's commands on cloned voices, with a real Redis and no mesh."""

import asyncio
import uuid

import pytest
from support import kill_redis

from antiphon import InvalidInputError, LimitError
from antiphon.core.settings import load_settings
from antiphon.services.gateway.clients.cloning import Cloning
from antiphon.services.gateway.clients.stages import Stages
from antiphon.services.gateway.clients.synthesis import with_engine
from antiphon.services.lm.prompts import Prompts
from antiphon.v1.common_pb2 import SpeechOptions, StreamContext
from antiphon.v1.lm_pb2 import GenerateConfig
from antiphon.v1.voices_pb2 import VoicesRequest
from antiphon.voice.cloning.clones import check_voice, read_voice
from antiphon.voice.cloning.shipped import stock_file
from antiphon.voice.cloning.store import CloneStore


def voice(name, seconds=6):
    made = read_voice(stock_file("john"))
    made.name = name
    made.seconds = seconds
    return made


def commands(redis, **voice_settings):
    """Runs them for a new tenant."""
    settings = load_settings(redis=redis, voice=voice_settings)
    cloning = Cloning(Stages(settings), settings)
    context = StreamContext(tenant=uuid.uuid4().hex)
    return lambda **command: cloning.run(context, VoicesRequest(**command))


async def test_a_name_that_exists_is_refused_unless_replacing_is_asked_for(redis):
    run = commands(redis, max_clones=1)
    await run(put=voice("Straße", 1), replace=True)
    for name in ("Straße", "STRASSE"):
        with pytest.raises(InvalidInputError, match=f"already a cloned voice '{name}'"):
            await run(put=voice(name, 2))
    assert await run(get="straße") == [voice("Straße", 1)]
    await run(put=voice("straße", 3), replace=True)
    assert await run(get="Straße") == [voice("straße", 3)]
    with pytest.raises(LimitError, match="max_clones"):
        await run(put=voice("other"), replace=True)


async def test_of_many_who_ask_for_one_name_at_once_one_gets_it(redis):
    run = commands(redis)
    puts = [run(put=voice("ana", seconds)) for seconds in range(1, 9)]
    outcomes = await asyncio.gather(*puts, return_exceptions=True)
    (stored,) = [o for o in outcomes if not isinstance(o, InvalidInputError)]
    assert await run(list={}) == stored


@pytest.mark.parametrize("cloned_at", [1.8e12, float("nan")])
async def test_a_bad_time_is_refused_and_one_that_is_stored_does_no_harm(redis, cloned_at):
    odd = voice("odd", float("nan"))
    odd.cloned_at = cloned_at
    with pytest.raises(InvalidInputError, match="cloned_at must be a Unix time in seconds"):
        await commands(redis)(put=odd)
    store = CloneStore(redis)
    store.put(tenant := uuid.uuid4().hex, odd, 1)
    (stored,) = store.all(tenant)
    check_voice(stored)
    assert (stored.cloned_at, stored.seconds, stored.prompt) == (0, 0, odd.prompt)


async def test_a_stock_voice_stands_in_while_a_tenant_lacks_the_default_clone(redis, caplog):
    settings = load_settings(redis=redis, voice={"default_clone": "ana"})
    prompts = Prompts(settings)
    store = CloneStore(redis)
    tenant = uuid.uuid4().hex
    stock = read_voice(stock_file("ljspeech")).prompt

    def prompt(tenant, **asked):
        options = with_engine(SpeechOptions(**asked), settings.voice)
        return prompts.of(GenerateConfig(context={"tenant": tenant}, options=options))

    assert await prompt(tenant) == await prompt(tenant, language="es") == stock
    store.put(tenant, voice("Ana"), 1)
    assert await prompt(tenant) == voice("Ana").prompt
    store.remove(tenant, "ana")
    assert await prompt(tenant) == stock
    assert caplog.text.count(f"stands in for voice.default_clone 'ana' of tenant {tenant}") == 2
    with pytest.raises(InvalidInputError, match="not a cloned voice"):
        await prompt(tenant, voice="ben")
    with kill_redis(redis, freeze=True):
        assert await prompt("another") == stock
    assert "of tenant another: Redis does not answer" in caplog.text
