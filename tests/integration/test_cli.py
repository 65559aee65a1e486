"""The command line as a user runs it, with the embedded LLM and a real Redis."""

import json
import re
import shutil
import socket
import subprocess
import sys
import wave
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest
import redis
from support import RATE, SMALL_LLM, TEACHER, eventually, heard_in, words

from antiphon import Speech, samples
from antiphon.audio.files import write_wav
from antiphon.testing.sip_phone import SipPhone

ANTIPHON = str(Path(sys.executable).with_name("antiphon"))
README = (Path(__file__).parents[2] / "README.md").read_text()


def run(*arguments, **options):
    return subprocess.run(
        [ANTIPHON, *map(str, arguments)], capture_output=True, text=True, **options
    )


def lines(finished):
    assert finished.returncode == 0, finished.stderr
    return [json.loads(line) for line in finished.stdout.splitlines()]


def load(path):
    with wave.open(str(path)) as file:
        return Speech(bytearray(file.readframes(-1)), file.getframerate())


def assert_one_line(finished, cause):
    errors = [line for line in finished.stderr.splitlines() if line.startswith("error: ")]
    assert finished.returncode != 0
    assert len(errors) == 1, finished.stderr
    assert cause in errors[0]
    assert "Traceback" not in finished.stderr


@contextmanager
def running(*arguments):
    command = [ANTIPHON, *map(str, arguments), "--port", "0"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            ready = re.match(
                r"ready on ([\d.:]+)(?:.*http://([\d.:]+))?", process.stdout.readline()
            )
            assert ready, process.stderr.read()
            process.address, process.http_address = ready.groups()
            yield process
        finally:
            process.terminate()


def assert_all_end(processes):
    psutil.wait_procs(processes, timeout=15)
    assert [p for p in processes if p.is_running() and p.status() != psutil.STATUS_ZOMBIE] == []


def private_redis(folder):
    config = dict(
        line.split(" ", 1) for line in (folder / "redis/redis.conf").read_text().splitlines()
    )
    return redis.Redis(port=int(config["port"]), host="127.0.0.1", password=config["requirepass"])


@pytest.fixture(scope="module")
def up(tmp_path_factory):
    config = tmp_path_factory.mktemp("up") / "seeded.toml"
    config.write_text("voice.seed = 0")
    with running("up", "--config", config, "--sip-port", 0) as process:
        yield process


def test_ask_reuses_the_running_mesh(up, tmp_path, whisper):
    write_wav(tmp_path / "quiet.wav", bytes(RATE), RATE)
    finished = run(
        "ask", samples.QUESTION, tmp_path / "quiet.wav", "--json", "-o", tmp_path / "a.wav"
    )
    turn, quiet = lines(finished)
    assert up.address in finished.stderr
    assert turn["transcript"] == "What is the capital of France?"
    assert "Paris" in turn["reply"]
    assert "paris" in heard_in(load(tmp_path / "a.wav"), whisper)
    assert sum(turn["hops"].values()) == pytest.approx(turn["ttfa_ms"], abs=0.1)
    assert (
        set(turn)
        == set(quiet)
        >= {"file", "transcript", "reply", "ttfa_ms", "hops", "tools", "trace_id"}
    )
    assert (quiet["transcript"], quiet["reply"]) == ("", "")


def test_a_bad_file_does_not_hold_up_the_others(up, tmp_path):
    (tmp_path / "empty.wav").touch()
    finished = run("ask", tmp_path / "empty.wav", samples.QUESTION, "--fast")
    assert_one_line(finished, "empty")
    assert "Paris" in finished.stdout


def test_predict_needs_no_search_account(up):
    text = "What's the weather in Oslo, and who won the Chelsea match?\r\n\nThank you."
    both, empty, thanks = lines(run("predict", "--json", input=text))
    assert [(c["tool"], c["topic"], c["query"]) for c in both["candidates"]] == [
        ("search_web", "weather", "What's the weather in Oslo"),
        ("search_web", "sport", "who won the Chelsea match"),
    ]
    assert (empty, thanks["candidates"]) == ({"text": "", "candidates": []}, [])


def test_the_demo_starts_a_tool_early_and_books_a_table(up, tmp_path):
    finished = run("demo", "-o", tmp_path / "a.wav")
    assert re.search(r"tool: +free_disk_space\(\) used", finished.stdout), finished.stderr
    assert "Paris" in finished.stdout
    assert re.search(r"book_table\('Taylor', 2, '[\d-]{10}', '18:30:00'\) used", finished.stdout)


def test_say_streams_stdin(up, tmp_path):
    (summary,) = lines(run("say", "-", "-o", tmp_path / "a.wav", "--json", input="It costs $5."))
    assert summary["spoken"] == "It costs five dollars."
    assert [word["text"] for word in summary["words"]] == ["It", "costs", "$5."]
    assert summary["seconds"] == pytest.approx(load(tmp_path / "a.wav").seconds, abs=0.001)


@pytest.mark.slow
def test_the_documented_examples_run(up, tmp_path):
    docs = README + "".join(map(Path.read_text, Path(__file__).parents[2].glob("docs/*.md")))
    examples = re.findall(r"```python\n(.*?)```", docs, re.DOTALL)
    shutil.copy(samples.QUESTION, tmp_path / "question.wav")
    assert len(examples) >= 3
    for example in examples:
        code = example.replace("127.0.0.1:7710", up.address)
        code = code.replace("127.0.0.1:7711", up.http_address)
        assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, timeout=60)


async def test_up_names_the_sip_port_that_it_answers(up):
    called = re.fullmatch(r"call it at sip:agent@([\d.]+):(\d+)\n", up.stdout.readline())
    async with SipPhone((called[1], int(called[2]))) as phone:
        assert (await phone.invite()).status_code == 200
        await eventually(lambda: phone.packets)
        assert (await phone.ask("BYE")).status_code == 200


def test_a_taken_port_and_a_held_data_folder(up, tmp_path):
    port = up.address.split(":")[1]
    assert_one_line(
        run("up", "--port", port, "--data-dir", tmp_path), f"port {port} is already in use"
    )
    assert_one_line(run("up", "--port", 0), "in use by another mesh")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("ask missing.wav", "No such file"),
        ("say Hello -o no/folder/a.wav", "no folder"),
        ("say Hello -o a.wav --engine other", "no engine"),
        ("say Hello -o a.wav --voice nobody", "nobody"),
        ("say Hello", "--output"),
        ("serve nothing", "no service"),
        ("up --host 0.0.0.0 --data-dir d", "--insecure"),
        ("pronounce add Cain", "give one of"),
        ("pronounce import missing.json", "missing.json"),
        ("up --config missing.toml", "missing.toml"),
    ],
)
def test_a_mistake_gets_one_line(up, tmp_path, arguments, cause):
    assert_one_line(run(*arguments.split(), cwd=tmp_path), cause)


@pytest.fixture
def unheard():
    """An address that is ours, and at which nothing listens."""
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{bound.getsockname()[1]}"


def test_a_server_that_does_not_answer(unheard, tmp_path):
    assert_one_line(run("say", "Hi", "-o", tmp_path / "a.wav", "--server", unheard), unheard)


@pytest.mark.slow
def test_a_mesh_does_not_start_without_its_llm(unheard, tmp_path):
    asked = run("ask", samples.QUESTION, "--data-dir", tmp_path, "--llm", f"http://{unheard}/v1")
    assert_one_line(asked, "cannot reach")
    started = run("up", "--port", 0, "--data-dir", "d", "--llm", "./no/such/model", cwd=tmp_path)
    assert_one_line(started, "no/such/model")


@pytest.mark.slow
def test_a_mesh_speaks_without_its_redis(unheard, tmp_path):
    options = "--data-dir", tmp_path, "--llm", "none", "--redis", f"redis://{unheard}"
    with running("up", *options) as process:
        assert lines(
            run("say", "Hi", "-o", tmp_path / "a.wav", "--json", "--server", process.address)
        )
        process.terminate()
        assert process.stderr.read().count("memory are off") == 1


@pytest.mark.slow
def test_kill_9_leaves_no_orphan_and_a_rerun_keeps_the_data(tmp_path):
    arguments = "up", "--llm", "none", "--data-dir", tmp_path
    with running(*arguments) as process:
        children = psutil.Process(process.pid).children(recursive=True)
        assert len(children) == 9  # seven services, and Redis on its tether
        private_redis(tmp_path).set("kept", "yes")
        process.kill()
    assert_all_end(children)
    with running(*arguments) as process:
        assert private_redis(tmp_path).get("kept") == b"yes"
        children = psutil.Process(process.pid).children(recursive=True)
    assert process.returncode == 0
    assert_all_end(children)


@pytest.mark.slow
def test_pronunciations_are_kept_and_used_with_no_mesh_running(tmp_path):
    def say():
        assert lines(run("say", "Ask Cain.", "-o", tmp_path / "a.wav", "--seed", 1, *options))
        return load(tmp_path / "a.wav").pcm

    options, file = ("--data-dir", tmp_path / "data", "--json"), tmp_path / "all.json"
    plain = say()
    assert (
        lines(run("pronounce", "add", "Cain", "--respelling", "keen", *options))[0]["phonemes"]
        == "kˈiːn"
    )
    assert say() != plain
    assert lines(run("pronounce", "export", file, *options)) == [{"exported": 1}]
    options = "--data-dir", tmp_path / "other", "--json"
    assert lines(run("pronounce", "import", file, *options)) == [{"imported": 1}]
    assert [entry["word"] for entry in lines(run("pronounce", "list", *options))] == ["Cain"]


def test_serve_runs_one_service():
    with running("serve", "vocoder") as process:
        assert psutil.Process(process.pid).children() == []
    assert process.returncode == 0


@pytest.mark.slow
def test_training_resumes_after_a_kill_and_makes_a_voice_that_speaks(tmp_path):
    text = "The cat sat on a mat.\nWhere is the nearest bank?\nPlease call me back, if you can.\n"
    (tmp_path / "text.txt").write_text(text)
    schedule = "{steps = 30, batch_tokens = 256, learning_rate = 0.004}"
    config = [
        f"{stage} = {schedule}"
        for stage in ("tokenizer", "lm", "drafts", "flow", "meanflow", "vocoder", "polish")
    ]
    config += [
        "corpus.sentences = 40",
        "shape = {codes = 8, lm_dim = 32, acoustic_dim = 32, lm_layers = 1}",
    ]
    (tmp_path / "train.toml").write_text("\n".join(config))
    command = "train", "text.txt", "-o", "mine", "--teacher", TEACHER, "--config", "train.toml"
    with subprocess.Popen(
        [ANTIPHON, *command], cwd=tmp_path, stderr=subprocess.PIPE, text=True
    ) as killed:
        assert any("drafts" in line for line in killed.stderr)
        killed.kill()
    resumed = run(*command, cwd=tmp_path)
    assert resumed.returncode == 0, resumed.stderr
    assert "meanflow 30/30" in resumed.stderr
    assert (tmp_path / "mine" / "light_vocoder.safetensors").is_file()
    assert "lm 30/30" not in resumed.stderr
    (summary,) = lines(
        run("say", "The cat sat.", "-o", "a.wav", "--voice", "mine", "--json", cwd=tmp_path)
    )
    assert words(summary["spoken"]) == ["the", "cat", "sat"]
    assert summary["seconds"] > 0.3
    (tmp_path / "text.txt").write_text("Other text.")
    assert_one_line(run(*command, cwd=tmp_path), "different text")


@pytest.mark.slow
def test_the_benchmarks_report(tmp_path, monkeypatch):
    monkeypatch.setenv("ANTIPHON_LLM__MAX_TOKENS", "8")  # replies are heard out in real time
    monkeypatch.setenv("ANTIPHON_VOICE__SPEED", "2")
    (tmp_path / "peer.json").write_text('{"summary": {"ttfa_ms": {"p50": 2000, "p95": 4000}}}')
    (report,) = lines(
        run("bench", "ttfa", "--json", "--llm", SMALL_LLM, "--peer", f"cat {tmp_path}/peer.json")
    )
    assert (report["answered"], report["cut_in"]) == (1, 0)
    assert report["ratio"]["p50"] == pytest.approx(report["ttfa_ms"]["p50"] / 2000, abs=0.001)
    (report,) = lines(
        run("bench", "load", "--json", "--scripted-llm", "--callers", 2, "--seconds", 2)
    )
    assert (report["levels"][0]["turns"], report["levels"][0]["failed"]) == (2, 0)
