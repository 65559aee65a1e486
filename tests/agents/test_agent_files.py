import os
from pathlib import Path
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from antiphon import InvalidInputError
from antiphon.agents.agent import read_agent, served_agent
from antiphon.agents.toml_file import TomlFile, toml_files
from antiphon.cli import app
from antiphon.core.settings import GatewaySettings
from antiphon.testing.scenarios import Turn, read_scenarios

CLINICS = Path(__file__).parents[2] / "examples/clinics"
TOOL = '[tools.book]\ndescription = "Book."\n'


def read(tmp_path, text, encoding="utf-8", **settings):
    (tmp_path / "desk.toml").write_bytes(text.encode(encoding))
    return served_agent(TomlFile(tmp_path / "desk.toml"), GatewaySettings(**settings))


@pytest.mark.parametrize(
    ("text", "mistake"),
    [
        ('prompt = """\nThe keep = 1\n"""\nkeep = "video"', "line 5: keep: Input should be"),
        ('# promt\npromt = "Hi."', "line 3: promt: no such key"),
        ("greeting = Hello", "line 2: greeting: not valid TOML"),
        ("keep_days = 0", "line 2: keep_days: Input should be greater than 0"),
        ('\ndocuments = "nowhere"', "line 3: documents: .*nowhere is not a folder"),
        ('numbers = [\n"100",\n"a b",\n]', "line 2: numbers: String should match"),
        ('transfers = { sales = "*" }', "line 2: transfers.sales: must be one destination"),
        ('sites = ["https://a.example/page"]', "line 2: sites: must be one site"),
        ('tenant = "other"', "line 2: tenant: must be one of gateway.api_keys: default"),
        ('webhook_secret = "short"', "line 2: webhook_secret: must be whsec_"),
        ('server_tools = ["search_documents"]', "line 2: server_tools: an agent searches only"),
        ('[extract]\nage = { type = "years" }', "line 2: extract: not a JSON Schema"),
        (TOOL, "line 2: tools.book.url: it is missing"),
        (f'{TOOL}url = "http://a"\nkeep = "audio"', "line 5: tools.book.keep: no such key"),
        (f'{TOOL}url = "http://{{host}}/book"', "line 4: tools.book.url: needs a host"),
        (f'{TOOL}url = "http://a{{rest}}"', "line 4: tools.book.url: needs a host"),
        (f'{TOOL}url = "http://a/{{day}}"', "line 4: tools.book.url: {day} is not a required"),
        (f'{TOOL}url = "http://a"\nparameters = {{ type = 1 }}', "line 5: tools.book.parameters"),
        (
            f'{TOOL}url = "http://a"\nexamples = ["on {{day}}"]',
            "line 2: tools.book: .*argument day",
        ),
        (
            f'{TOOL}url = "http://a"\n[tools.book.headers]\nKey = "${{UNSET_KEY}}"',
            "line 6: tools.book.headers.Key: the variable UNSET_KEY is not set",
        ),
        ('[tools.end_call]\ndescription = ""\nurl = "http://a"', "line 2: tools.end_call: one of"),
    ],
)
def test_a_mistake_names_its_file_line_and_key(tmp_path, text, mistake):
    with pytest.raises(InvalidInputError, match=f"desk.toml, {mistake}"):
        read(tmp_path, f"version = 1\n{text}")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_reads_the_same_as_windows_saves_it_and_people_type_it(tmp_path, encoding):
    clean = 'prompt = """\nOlá.\nBye."""\nkeep = "audio"\nnumbers = ["15550100"]\n'
    clean += 'sites = ["https://a.example"]\ntransfers = { desk = "+15550142" }'
    typed = 'prompt = """\r\nOlá.\r\nBye."""\r\nkeep = "Audio"\r\nnumbers = "+1 (555) 01-00"\r\n'
    typed += 'sites = "https://A.example:443/"\r\ntransfers = { desk = "+1 555-0142" }'
    assert read(tmp_path, typed, encoding) == read(tmp_path, clean)


def test_what_depends_on_the_server(tmp_path):
    assert read(tmp_path, "version = 1", api_keys={"only": "key"}).tenant == "only"
    with pytest.raises(InvalidInputError, match="line 1: tenant: must be one of"):
        read(tmp_path, "version = 1", api_keys={"one": "key", "two": "other"})
    with pytest.raises(InvalidInputError, match="line 1: keep: this server keeps no calls"):
        read(tmp_path, 'keep = "transcript"', record="never")


def test_init_writes_an_agent_and_its_scenario_and_overwrites_nothing(tmp_path):
    assert CliRunner().invoke(app, ["init", str(tmp_path / "new")]).exit_code == 0
    (script,) = read_scenarios(tmp_path / "new/checks", tmp_path / "new")
    assert list(script.agent.documents.iterdir())
    commented = script.agent_file.read_text().partition("\n\n")
    script.agent_file.write_text(commented[0] + "\n" + commented[2].replace("\n# ", "\n")[2:])
    assert read_agent(TomlFile(script.agent_file), stubbed=True).tools.keys() == {"book_repair"}
    assert "exists already" in str(
        CliRunner().invoke(app, ["init", str(tmp_path / "new")]).exception
    )


def test_hidden_files_are_no_agents(tmp_path):
    for name in (".#desk.toml", "desk.toml~", "DESK.TOML"):
        (tmp_path / name).touch()
    os.symlink(tmp_path, tmp_path / "..data")
    assert toml_files(tmp_path) == [tmp_path / "DESK.TOML"]


@pytest.mark.parametrize(
    ("text", "mistake"),
    [
        ('type = "Hi."\nsay = "Hi."', "line 4: turns: a turn needs one of"),
        ('type = "Hi."\ntransfer = "sales"', "line 6: turns.transfer: the agent has no such"),
        ('type = "Hi."\ncalls = [{ tool = "bok" }]', "line 6: turns.calls: .* no tool bok"),
        ('type = "Hi."\nreply_hass = "x"', "line 6: turns.reply_hass: no such key"),
        ('type = "Hi."\n[results]\nbok = "x"', "line 7: results.bok: the agent has no such tool"),
    ],
)
def test_a_scenario_that_could_not_fail_or_pass_is_a_mistake(tmp_path, text, mistake):
    (tmp_path / "a.toml").write_text(
        f'agent = "harbour"\n[[turns]]\ntype = "Hi."\n[[turns]]\n{text}'
    )
    with pytest.raises(InvalidInputError, match=f"a.toml, {mistake}"):
        read_scenarios(tmp_path, CLINICS / "agents")


def test_a_turn_says_what_was_expected_and_did_not_come():
    def used(tool, **arguments):
        return SimpleNamespace(tool=tool, arguments=arguments)

    turn = Turn(
        type="Hi.",
        calls=[{"tool": "book", "arguments": {"name": "ana"}}],
        reply_has=["BOOKED", "at ten"],
        reply_lacks=["sorry", "book"],
    )
    calls = [used("look"), used("book", name="Ana", day="Monday")]
    assert list(turn.faults("Booked, at ten.", calls, {"book"})) == []
    assert list(turn.faults("Sorry, booked.", [used("book", name="Ben")], {"book"})) == [
        'the call book {"name": "ana"}',
        'no call book {"name": "Ben"}',
        'the words "at ten"',
        'not the words "sorry"',
    ]
