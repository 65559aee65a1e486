"""/v1/realtime: items, responses with options of their own, functions, and refusals."""

import asyncio
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from realtime_client import connected, message, prompt
from realtime_events import audio_in, words_in
from world import World, virtual

CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
WEATHER = {"type": "function", "name": "weather", "parameters": CITY}
TAUGHT = WEATHER | {"examples": ["what is the weather in {city}"]}
TEXT = {"output_modalities": ["text"]}


@virtual
async def test_items_are_placed_deleted_and_given_to_the_llm_in_order(world):
    async with connected(world, instructions="Be brief.") as client:
        await client.add_item(message("Third?", id="c"))
        await client.add_item(message("First?", id="a"), previous_item_id="root")
        await client.add_item(message("Second.", "assistant", id="b"), previous_item_id="a")
        await client.add_item(message("Wrong.", id="x"), previous_item_id="b")
        client.send("conversation.item.delete", item_id="x")
        await client.respond()
        assert (await client.retrieve("b"))["content"] == [
            {"type": "output_text", "text": "Second."}
        ]
    assert client.items[:3] == ["a", "b", "c"]
    assert prompt(world) == [("user", "First?"), ("assistant", "Second."), ("user", "Third?")]
    assert world.stages.asked[-1].system_prompt == "Be brief."


@virtual
async def test_a_responses_options_hold_for_it_alone(world):
    async with connected(world, instructions="Be brief.") as client:
        own = {"instructions": "Shout.", "max_output_tokens": 2, "metadata": {"k": "v"}}
        short = await client.ask("Hello", **own, **TEXT)
        assert audio_in(client.events) == b""
        usual = await client.ask("Again")
    assert short["output"][0]["content"] == [{"type": "output_text", "text": "It is"}]
    assert short["status_details"] == {"type": "incomplete", "reason": "max_output_tokens"}
    assert (short["metadata"], usual["metadata"]) == ({"k": "v"}, None)
    assert [asked.system_prompt for asked in world.stages.asked] == ["Shout.", "Be brief."]
    assert [r["usage"]["output_tokens"] for r in (short, usual)] == [2, 4]
    assert prompt(world)[1] == ("assistant", "It is")


@virtual
async def test_text_outside_the_conversation_is_written_while_the_agent_speaks(world):
    world.llm_does("word " * 20, "support", "Fine.")
    async with connected(world) as client:
        question = await client.add_item(message("My router is broken."))
        client.send("response.create")
        await client.next("output_audio.delta")
        context = [{"type": "item_reference", "id": question}, message("Classify it.")]
        aside = await client.respond(conversation="none", input=context, **TEXT)
        assert prompt(world) == [("user", "My router is broken. Classify it.")]
        spoken = await client.response()
        await client.ask("Thanks.")
    assert (words_in(aside), aside["conversation_id"]) == ("support", None)
    assert [r["usage"]["output_tokens"] for r in (aside, spoken)] == [1, 20]
    assert aside["output"][0]["id"] not in client.items
    assert [role for role, _ in prompt(world)] == ["user", "assistant", "user"]


@virtual
async def test_speech_outside_the_conversation_leaves_no_item(world):
    async with connected(world) as client:
        aside = await client.respond(conversation="none", input=[], instructions="Say hold on.")
        assert audio_in(client.events)
        await client.ask("Hello")
    assert aside["status"] == "completed"
    assert prompt(world) == [("user", "Hello")]


@virtual
async def test_text_outside_the_conversation_is_cancelled_by_its_id(world):
    async with connected(world) as client:
        client.send("response.create", response={"conversation": "none", **TEXT})
        created = await client.next("response.created")
        client.send("response.cancel", response_id=created["response"]["id"])
        assert (await client.response())["status"] == "cancelled"


@virtual
async def test_functions_end_a_response_and_their_outputs_reach_the_next(world):
    world.llm_does(
        ("Let me look.", "weather", {"city": "Oslo"}, "weather", {"city": "Rome"}), "Wet."
    )
    async with connected(world, tools=[WEATHER]) as client:
        said, oslo, rome = (await client.ask("Oslo or Rome?"))["output"]
        assert (said["type"], json.loads(oslo["arguments"])) == ("message", {"city": "Oslo"})
        await asyncio.sleep(100)  # a client may take as long as it likes
        await client.answer(rome, "sun")
        output = await client.answer(oslo, "rain " * 1000)
        assert len(world.stages.asked) == 1
        assert words_in(await client.respond()) == "Wet."
        assert prompt(world)[1:] == [
            ("assistant", "Let me look."),
            ("tool", ["rain " * 1000, "sun"]),
        ]
        assert world.stages.asked[-1].messages[-1].tools[0].llm_data == "signed weather"
        assert (await client.retrieve(output))["output"] == "rain " * 1000
        client.send("conversation.item.delete", item_id=oslo["id"])
        await client.respond()
    assert prompt(world)[2] == ("tool", ["sun"])


@virtual
async def test_a_call_that_was_interrupted_is_neither_made_nor_remembered(world):
    world.llm_does(("word " * 20, "weather", {"city": "Oslo"}), "Fine.")
    async with connected(world, tools=[WEATHER]) as client:
        await world.hear("Look it up.")
        await asyncio.sleep(1)
        await world.hear("No, never mind.")
        await client.response()
        await client.response()
    assert client.of("arguments.done") == []
    assert "tool" not in dict(prompt(world))


@virtual
async def test_a_history_with_calls_can_be_replayed(world):
    call = {"type": "function_call", "call_id": "c1", "name": "weather", "arguments": "{}"}
    async with connected(world) as client:
        await client.add_item(message("Weather?"))
        await client.add_item(call)
        await client.answer(call, "rain")
        await client.respond()
    assert prompt(world) == [("user", "Weather?"), ("tool", ["rain"])]


@virtual
async def test_the_servers_tools_run_within_a_response(world):
    async def clock(_):
        return "noon"

    world.serve_tool("clock", clock, read_only=True)
    world.llm_does(("", "clock", {}), "It is noon.", "Yes.")
    async with connected(world, tools=[WEATHER]) as client:
        assert len((await client.ask("Time?"))["output"]) == 1
        await client.ask("Sure?")
    assert prompt(world)[1:3] == [("tool", ["noon"]), ("assistant", "It is noon.")]


@virtual
async def test_the_choice_of_tools_reaches_the_llm(world):
    other = {"type": "function", "name": "other"}
    world.llm_does("No.", ("", "other", {}, "other", {}))
    async with connected(world, tools=[WEATHER]) as client:
        await client.ask("One", tool_choice="none")
        forced = await client.ask(
            "Two", tools=[other], tool_choice=other, parallel_tool_calls=False
        )
    plain, steered = world.stages.asked
    assert (list(plain.tools), steered.tool_choice.tool) == ([], "other")
    assert [tool.name for tool in steered.tools] == [call["name"] for call in forced["output"]]


@virtual
async def test_a_read_only_function_is_called_while_the_user_talks(world):
    world.llm_does("It is raining.")
    async with connected(world, tools=[TAUGHT | {"read_only": True}]) as client:
        speaking = asyncio.create_task(world.hear("What is the weather in Oslo?"))
        early = await client.response()
        assert not speaking.done()
        await client.answer(early["output"][0], "rain")
        client.send("response.create")
        assert words_in(await client.response()) == "It is raining."
        await speaking
        await asyncio.sleep(5)
    assert world.stages.asked[-1].messages[-1].tools[0].result.text == "rain"
    assert len(client.of("response.created")) == 2


@virtual
async def test_for_an_llm_that_cannot_call_them_functions_are_chosen_by_their_examples(world):
    world.stages.calls_tools = False
    async with connected(world, tools=[TAUGHT]) as client:
        speaking = asyncio.create_task(world.hear("What is the weather in Oslo?"))
        (call,) = (await client.response())["output"]
        assert speaking.done(), "it is not read-only"
        await client.answer(call, "rain")
        assert words_in(await client.respond()) == "It is very nice."
        error = await client.refusal("response.create", response={"tool_choice": "required"})
    assert world.stages.asked[-1].messages[-1].tools[0].result.text == "rain"
    assert "tool_choice" in error["message"]


@virtual
async def test_a_failed_response_says_why(world):
    world.llm_does("!FAILS the model is gone", "Back.")
    async with connected(world) as client:
        failed = await client.ask("Hello")
        assert failed["status_details"]["error"]["message"] == "the model is gone"
        assert words_in(await client.ask("Again")) == "Back."


def update(**session):
    return "session.update", {"session": {"instructions": "Changed.", "tools": [WEATHER]} | session}


def create(item, **more):
    return "conversation.item.create", {"item": item, **more}


IMAGE = {"type": "message", "role": "user", "content": [{"type": "input_image", "image_url": "x"}]}
REFUSED = {
    "type": ("output_audio_buffer.clear", {}),
    "audio": ("input_audio_buffer.append", {"audio": "é"}),
    "session.modalities": update(modalities=["text"]),
    "session.prompt": update(prompt={"id": "pmpt_1"}),
    "session.include": update(include=["item.input_audio_transcription.logprobs"]),
    "session.truncation": update(truncation="disabled"),
    "session.instructions": update(instructions="x" * 20_001),
    "session.tools[0].type": update(tools=[{"type": "mcp", "server_label": "shop"}]),
    "session.tools": update(tools=[{"type": "function", "name": "no spaces"}]),
    "session.tool_choice": update(tool_choice={"type": "function", "name": "absent"}),
    "session.audio.output.voice": update(audio={"output": {"voice": "nobody"}}),
    "session.audio.output.speed": update(audio={"output": {"speed": 0.25}}),
    "session.audio.input.format.rate": update(audio={"input": {"format": {"rate": 16_000}}}),
    "session.audio.input.transcription": update(
        audio={"input": {"transcription": {"language": "xx"}}}
    ),
    "item.content[0].type": create(IMAGE),
    "item.role": create({"type": "message"}),
    "item.call_id": create({"type": "function_call_output", "call_id": "none", "output": ""}),
    "item.id": create(message("Again", id="a")),
    "previous_item_id": create(message("Hello"), previous_item_id="none"),
    "item_id": (
        "conversation.item.truncate",
        {"item_id": "a", "content_index": 0, "audio_end_ms": 0},
    ),
    "audio_end_ms": ("conversation.item.truncate", {"item_id": "a", "content_index": 0}),
    "response.input[0].id": (
        "response.create",
        {"response": {"input": [{"type": "item_reference"}]}},
    ),
    "response.temperature": ("response.create", {"response": {"temperature": 1}}),
}


@virtual
async def test_a_refusal_names_its_field_and_changes_nothing(world):
    async with connected(world, instructions="Be brief.") as client:
        await client.add_item(message("Hello", id="a"))
        for param, (kind, fields) in REFUSED.items():
            assert (await client.refusal(kind, **fields))["param"] == param
        for frame in ("", "[]", "{", b"{}", '"\\ud800"', "[" * 5000):
            client.outgoing.post(frame)
            assert (await client.next("error"))["error"]["code"] == "invalid_json"
        reply = (await client.respond())["output"][0]["id"]
        late = {"item_id": reply, "content_index": 0, "audio_end_ms": 60_000}
        assert (await client.refusal("conversation.item.truncate", **late))[
            "param"
        ] == "audio_end_ms"
    (asked,) = world.stages.asked
    assert (asked.system_prompt, list(asked.tools)) == ("Be brief.", [])
    assert prompt(world) == [("user", "Hello")]


@virtual
async def test_a_session_can_be_sent_back_as_it_was_given(world):
    async with connected(world) as client:
        changed = await client.update(tools=[WEATHER], audio={"output": {"voice": "deep"}})
        assert await client.update(**changed) == changed


ACTS = "speak noise wait respond aside cancel add truncate delete answer commit clear manual auto"


@pytest.mark.parametrize("detection", ["server_vad", "semantic_vad"])
@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(acts=st.lists(st.sampled_from(ACTS.split()), min_size=8, max_size=20))
def test_whatever_a_client_does_its_events_stay_in_order(tmp_path_factory, detection, acts):
    async def act(world, client, name, speech):
        last = client.items[-1] if client.items else "none"
        calls = client.of("arguments.done") or [{"call_id": "none"}]
        output = {"type": "function_call_output", "call_id": calls[-1]["call_id"], "output": "rain"}
        events = {
            "respond": ("response.create", {}),
            "aside": ("response.create", {"response": {"conversation": "none", **TEXT}}),
            "cancel": ("response.cancel", {}),
            "add": create(message("More.")),
            "answer": create(output),
            "truncate": (
                "conversation.item.truncate",
                {"item_id": last, "content_index": 0, "audio_end_ms": 300},
            ),
            "delete": ("conversation.item.delete", {"item_id": last}),
            "commit": ("input_audio_buffer.commit", {}),
            "clear": ("input_audio_buffer.clear", {}),
            "manual": update(audio={"input": {"turn_detection": None}}),
            "auto": update(audio={"input": {"turn_detection": {"type": detection}}}),
        }
        client.append(0.2)
        if name in events:
            client.send(events[name][0], **events[name][1])
        elif name != "wait":
            await asyncio.gather(*speech)
            speech.append(asyncio.create_task(world.hear("Tell me more." * (name == "speak"))))
        await asyncio.sleep(1.2 if name == "wait" else 0.15)

    @virtual
    async def play(world):
        world.llm_does(*["word " * 8, ("Wait.", "weather", {"city": "Oslo"})] * 30)
        speech = []
        async with connected(world) as client:
            for name in ["auto", *acts]:
                await act(world, client, name, speech)
            await asyncio.sleep(30)
            assert len(client.of("response.created")) == len(client.of("response.done"))
            assert {e["error"]["type"] for e in client.of("error")} <= {"invalid_request_error"}
            refusals = len(client.of("error"))
            for item_id in client.items:
                client.send("conversation.item.retrieve", item_id=item_id)
            await asyncio.sleep(1)
            assert client.of("error")[refusals:] == []

    play(World(tmp_path_factory.mktemp("calls")))
