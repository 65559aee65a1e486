"""Training the cloning model: the table of recordings, the aligner, and a whole small run."""

import contextlib
import dataclasses

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from support import RATE, join, six_seconds, spoken, words

from antiphon import InvalidInputError
from antiphon.audio.files import write_wav
from antiphon.audio.pcm import encode
from antiphon.services.lm.model import PromptedSpeechModel
from antiphon.training.cloning.aligner import Aligned, Aligner
from antiphon.training.cloning.config import CloningConfig
from antiphon.training.cloning.corpus import Corpus
from antiphon.training.cloning.corrector import (
    CorrectorNetwork,
    corrector_loss,
    train_corrector,
    vocoded_twice,
)
from antiphon.training.cloning.dataset import Dataset
from antiphon.training.cloning.recipe import CloningRecipe
from antiphon.training.cloning.recordings import read_recordings
from antiphon.training.cloning.sentences import sentences
from antiphon.training.cloning.utterances import SYMBOLS, CloningUtterance, phonemized, read_shard
from antiphon.training.config import Schedule
from antiphon.voice.cloning import corrector
from antiphon.voice.cloning.analysis import analyse
from antiphon.voice.cloning.frames import (
    BANDS,
    CHANNELS,
    ENVELOPE,
    HOP,
    PERIODICITY,
    PITCH,
    VOICING,
)
from antiphon.voice.cloning.source_filter import SourceFilter
from antiphon.voice.folder import CloningFolder
from antiphon.voice.tracks import BEHIND

TEXT = "The library opens at nine, and closes just before supper. Shall I keep a seat for you by the fire?"  # noqa: E501


@pytest.mark.parametrize(
    "table",
    [
        "file\ttranscript\tspeaker\na.wav\tYes, please.\tAna\n",
        '\ufeffMy recordings\r\n\r\nSpeaker,File,Transcript\r\n,,\r\nAna,a.wav,"Yes, please."\r\n',
        "FILE ; TRANSCRIPT ; SPEAKER ; LANGUAGE\na.wav ; Yes, please. ; Ana ; EN\n",
        "file|transcript|speaker\n\na.wav|Yes, please.|Ana",
        'file, transcript, speaker\na.wav, "Yes, please.", Ana\n',
        ',file,transcript,Speaker ID,notes,\r0,a.wav,"Yes, please.",Ana,,\r',
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, table):
    (tmp_path / "a.wav").touch()
    (tmp_path / "table.csv").write_bytes(table.encode())
    (recording,) = read_recordings(tmp_path / "table.csv")
    assert dataclasses.astuple(recording) == (tmp_path / "a.wav", "Yes, please.", "Ana", "en")


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("a.wav,Yes.", "needs a header"),
        ("file,transcript", "lists no recording"),
        ("file,transcript\nb.wav,Yes.", "line 2: there is no file"),
        ("file,transcript\n\na.wav,", "line 3: no transcript"),
        ("file,transcript\na.wav,Yes, please.", "in quotes"),
        ("file,transcript,\na.wav,Yes,please", "line 2: .* in quotes"),
        ("file,transcript,speaker\na.wav,Yes, please", "line 2: .* after 'Yes'"),
        ("file,transcript,speaker,language\na.wav,Yes, please,Ana", "line 2: .* in quotes"),
        ("file,transcript,notes\na.wav,Yes, please.", "line 2: .* in quotes"),
        ("file;transcript;speaker\na.wav;Yes; please;", "line 2: .* in quotes"),
        ("file, transcript, speaker\na.wav, Yes, please.", "line 2: .* in quotes"),
        ("file,transcript,speaker\na.wav,It is 1,000 miles", "line 2: .* in quotes"),
        ("file,transcript,speaker\na.wav,Yes,please\na.wav,No", "line 3: no speaker"),
        ('file\ttranscript\tspeaker\na.wav\t"Yes\tAna', "line 2: a quote is not closed"),
        ("file,transcript,reader\na.wav,Yes.,Ana", "`reader` is not known"),
        ("file,transcript,speaker,idioma\na.wav,Sí.,Ana,es", "`idioma` is not known"),
        ("file,transcript,speaker,speaker_id\na.wav,Yes.,Ana,1", "more than one column"),
    ],
)
def test_a_bad_table_names_its_fault(tmp_path, table, cause):
    (tmp_path / "a.wav").touch()
    (tmp_path / "table.csv").write_text(table, "utf-8")
    with pytest.raises(InvalidInputError, match=cause):
        read_recordings(tmp_path / "table.csv")


def test_a_table_may_use_other_names_for_its_speaker_and_language(tmp_path):
    (tmp_path / "a.wav").touch()
    table = 'file,transcript,speaker_id,lang,age\na.wav,Sí,7,es,30\na.wav,A 5" nail,8,en,41\n'
    (tmp_path / "table.csv").write_text(table, "utf-16")
    rows = [dataclasses.astuple(row)[1:] for row in read_recordings(tmp_path / "table.csv")]
    assert rows == [("Sí", "7", "es"), ('A 5" nail', "8", "en")]


def test_the_aligner_finds_a_pause_that_the_text_does_not_mark(tmp_path):
    first, second = "Seven ships", "sailed south."
    audio = join(0.3, first, 0.5, second, 0.3)
    utterance = CloningUtterance(
        "john", "en", phonemized(f"{first} {second}", "en"), analyse(audio)
    )
    torch.manual_seed(0)
    torch.set_num_threads(1)
    aligner = Aligner()
    schedule = Schedule(steps=30, batch_tokens=128, learning_rate=0.01)
    aligner.learn([utterance], schedule, tmp_path, lambda *_: None)
    (aligned,) = aligner.align([utterance])
    assert aligned.durations.sum() == len(utterance.frames)
    assert aligned.durations.min() >= 2
    gap = len("".join(utterance.words[:2]))
    start = aligned.durations[:gap].sum() / 80
    assert start == pytest.approx(0.3 + len(spoken(first)) / RATE, abs=0.12)
    (sentence,) = sentences(aligned)
    assert "," in [SYMBOLS[index] for index in sentence["window"][:, BEHIND]]


def test_a_prompt_never_holds_the_speech_that_follows_it():
    script = ["^ab", *[" ab"] * 80, " ab.$"]
    durations = np.full(len("".join(script)), 4)
    frames = np.zeros((durations.sum(), CHANNELS), np.float16)
    frames[:, PERIODICITY.start] = np.arange(len(frames))  # marks each frame
    aligned = Aligned(CloningUtterance("someone", "en", script, frames), durations, 0)
    batch = Dataset([aligned], [], 1, torch.device("cpu")).batch(48 * 50, 48, held_out=True)
    for prompt, crop in zip(batch.prompt, batch.relative, strict=True):
        heard, said = ({*part[..., PERIODICITY.start].ravel().tolist()} for part in (prompt, crop))
        assert len(heard) > 100
        assert len(heard & said) <= 2  # a faded frame at each end can have any mark


def test_the_vocoder_that_is_trained_is_the_one_that_is_served():
    frames = np.zeros((20, CHANNELS), np.float32)
    frames[:, ENVELOPE] = np.linspace(-2, -6, BANDS) + np.sin(np.arange(20))[:, None] / 4 - 2
    frames[:, PITCH] = np.linspace(4.8, 5.2, 20)
    frames[:, VOICING:] = 0.7
    network = CorrectorNetwork()
    network.load_state_dict(load_file(corrector.WEIGHTS))
    padded = np.pad(frames, ((corrector.BEHIND, corrector.AHEAD), (0, 0)), "edge")
    gains = network(torch.from_numpy(corrector.features(padded))).detach()
    trained = vocoded_twice(frames, gains, np.random.default_rng(0))[0, : 17 * HOP]
    served = SourceFilter(seed=0).push(frames, last=True)[: 17 * HOP]
    np.testing.assert_allclose(served, trained, atol=served.std() / 100)


def test_the_corrector_brings_a_voice_that_it_never_heard_nearer_to_its_recording():
    network = CorrectorNetwork()  # which starts by changing nothing
    loss = corrector_loss(network, [(analyse(six_seconds()), six_seconds())])
    torch.manual_seed(0)
    before = loss(480, True).item()
    network.load_state_dict(load_file(corrector.WEIGHTS))
    torch.manual_seed(0)
    assert loss(480, True).item() < 0.95 * before


def test_the_corrector_learns_from_a_recording_and_refuses_silence(tmp_path):
    short = Schedule(steps=2, batch_tokens=80, learning_rate=0.01)
    with pytest.raises(InvalidInputError, match="nothing to learn from"):
        train_corrector([np.zeros(2 * RATE, np.float32)], tmp_path / "out", print, short)
    train_corrector([six_seconds()[: 2 * RATE]], tmp_path / "out", print, short)
    assert load_file(tmp_path / "out")["head.weight"].any()


@pytest.mark.slow
def test_a_users_recordings_tune_the_shipped_model_and_the_run_resumes(tmp_path):
    write_wav(tmp_path / "a.wav", encode(six_seconds()), RATE)
    (tmp_path / "me.tsv").write_text("file\ttranscript\n" + f"a.wav\t{TEXT}\n" * 2)
    short = {"steps": 2, "batch_tokens": 128, "learning_rate": 0.01}
    stages = dict.fromkeys(("aligner", "lm", "drafts", "flow", "meanflow"), short)
    config = CloningConfig(start_from="shipped", threads=1, held_out_tokens=128, **stages)
    recordings = read_recordings(tmp_path / "me.tsv")

    def run(stop_at=None):
        seen = set()

        def report(stage, *_):
            if stage == stop_at:
                raise InterruptedError
            seen.add(stage)

        with contextlib.suppress(InterruptedError):
            CloningRecipe({}, recordings, config, tmp_path / "work", report).run(tmp_path / "mine")
        return seen

    assert run(stop_at="drafts") == {"recordings", "aligner", "lm"}
    assert run() == {"drafts", "flow", "meanflow", "export"}
    mine, shipped = CloningFolder(tmp_path / "mine"), CloningFolder()
    assert mine.manifest.languages == shipped.manifest.languages
    *inherited, own = mine.manifest.trained_on
    assert inherited == shipped.manifest.trained_on
    assert (own.name, own.language, own.speakers) == ("recordings", "en", 1)
    (tuned,), (before,) = (voice.weights("lm.head.weight") for voice in (mine, shipped))
    assert 0 < np.abs(tuned - before).max() < 0.01
    assert PromptedSpeechModel(mine).shape == shipped.manifest.shape
    with pytest.raises(InvalidInputError, match="different recordings"):
        CloningRecipe({}, recordings[:1], config, tmp_path / "work", print)


@pytest.mark.slow
def test_kokoros_speech_is_understood_though_its_vocoder_did_not_run(tmp_path, whisper):
    shortcut = {"steps": 150, "batch_tokens": 256, "learning_rate": 0.003}
    config = CloningConfig(
        threads=1,
        kokoro_speakers={"en": 1},
        shortcut_passages=2,
        shortcut=shortcut,
        held_out_tokens=128,
    )
    line = "Please bring the yellow folder to the meeting."
    (shard,) = Corpus(tmp_path, config, {"en": [line]}, lambda *_: None).from_kokoro()
    made = SourceFilter(seed=0).push(read_shard(shard)[0].frames.astype("f4"), last=True)
    assert {"yellow", "meeting"} <= set(words(whisper.transcribe(made).text))
