import struct

import av
import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given
from hypothesis import strategies as st
from support import noise, words

from antiphon import AntiphonError, InvalidInputError, LimitError
from antiphon.audio import ffmpeg, files
from antiphon.audio.files import read_audio, write_wav
from antiphon.audio.pcm import encode

EXPECTED = words("What is the capital of France?")


def chunk(name, body, size=None):
    return (
        name + struct.pack("<I", len(body) if size is None else size) + body + bytes(len(body) % 2)
    )


def wav(*chunks, riff_size=None):
    header = chunk(b"fmt ", struct.pack("<HHIIHH", 1, 1, 16000, 32000, 2, 16))
    return chunk(b"RIFF", b"WAVE" + header + b"".join(chunks), riff_size)


@pytest.mark.parametrize(
    ("name", "rate", "subtype", "gains"),
    [
        ("a.wav", 8000, "ULAW", [1]),
        ("a.wav", 8000, "ALAW", [1]),
        ("a.wav", 11025, "PCM_U8", [1]),
        ("a.wav", 22050, "PCM_24", [0, 1]),
        ("a.wav", 44100, "PCM_16", [1, -1]),
        ("a.wav", 48000, "FLOAT", [0, 0, 30, 0, 0, 0, 0]),
        ("a.wav", 96000, "PCM_32", [1] * 8),
        ("a.flac", 44100, "PCM_16", [1, 1]),
        ("a.mp3", 44100, None, [1]),
        ("a.ogg", 32000, None, [1]),
    ],
)
def test_common_files_give_the_same_words(tmp_path, whisper, question, name, rate, subtype, gains):
    channels = np.outer(soxr.resample(question, 16000, rate), gains)
    soundfile.write(tmp_path / name, channels, rate, subtype)
    assert words(whisper.transcribe(read_audio(tmp_path / name)).text) == EXPECTED


@pytest.mark.parametrize(
    ("name", "codec"), [("a.m4a", "aac"), ("a.webm", "libopus"), ("a.opus", "libopus")]
)
def test_phone_and_browser_recordings_give_the_same_words(tmp_path, whisper, question, name, codec):
    frame = av.AudioFrame.from_ndarray(soxr.resample(question, 16000, 48000)[None], "flt", "mono")
    frame.sample_rate = 48000
    with av.open(tmp_path / name, "w") as container:
        stream = container.add_stream(codec, rate=48000)
        container.mux([*stream.encode(frame), *stream.encode(None)])
    misnamed = (tmp_path / name).rename(tmp_path / "misnamed.wav")
    assert words(whisper.transcribe(read_audio(misnamed)).text) == EXPECTED


def test_big_endian_wav(tmp_path, question):
    soundfile.write(tmp_path / "a.wav", question, 16000, "PCM_24", endian="BIG")
    np.testing.assert_allclose(read_audio(tmp_path / "a.wav"), question, atol=1e-6)


def test_big_endian_wav_is_resampled(tmp_path, question):
    stereo = np.outer(soxr.resample(question, 16000, 44100), [1, 1])
    soundfile.write(tmp_path / "a.wav", stereo, 44100, "PCM_24", endian="BIG")
    np.testing.assert_allclose(
        read_audio(tmp_path / "a.wav")[:30_000], question[:30_000], atol=0.05
    )


@pytest.mark.parametrize("endian", ["LITTLE", "BIG"])
@pytest.mark.parametrize("rate", [1, 2_000_001])
def test_a_rate_that_would_take_gigabytes_is_refused(tmp_path, rate, endian):
    soundfile.write(tmp_path / "a.wav", np.zeros(4000), rate, endian=endian)
    with pytest.raises(InvalidInputError, match="sample rate"):
        read_audio(tmp_path / "a.wav")


def test_metadata_is_not_played(tmp_path):
    content = wav(
        chunk(b"LIST", b"INFO" + b"x" * 23),
        chunk(b"data", bytes(16000)),
        chunk(b"note", b"t" * 300),
    )
    (tmp_path / "a.wav").write_bytes(content)
    np.testing.assert_array_equal(read_audio(tmp_path / "a.wav"), np.zeros(8000))


@pytest.mark.parametrize("size", [0, 1000, 0x7FFFFFFF, 0xFFFFFFFF])
def test_wrong_length_fields_lose_no_audio(tmp_path, question, size):
    (tmp_path / "a.wav").write_bytes(wav(chunk(b"data", encode(question), size), riff_size=size))
    np.testing.assert_array_equal(read_audio(tmp_path / "a.wav"), question)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"just some text\n" * 50, "not audio"),
        (b"RIFF\x10\0\0\0WAVEjunk", "corrupt"),
        (b"ffconcat version 1.0\nfile other.wav\n", "not audio"),
        (wav(chunk(b"data", b"")), "no audio samples"),
    ],
)
def test_a_bad_file_gets_its_cause(tmp_path, content, cause):
    write_wav(tmp_path / "other.wav", bytes(3200), 16000)
    (tmp_path / "bad.wav").write_bytes(content)
    with pytest.raises(InvalidInputError, match=f"bad.wav.*{cause}"):
        read_audio(tmp_path / "bad.wav")


def test_a_missing_file_and_a_folder(tmp_path):
    with pytest.raises(InvalidInputError, match="No such file"):
        read_audio(tmp_path / "none.wav")
    with pytest.raises(InvalidInputError, match="directory"):
        read_audio(tmp_path)


def test_a_file_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_SECONDS", 1)
    write_wav(tmp_path / "a.wav", bytes(64000), 16000)
    with pytest.raises(LimitError, match="longer than"):
        read_audio(tmp_path / "a.wav")


@pytest.mark.parametrize("name", ["a.flac", "a.ogg", "a.mp3"])
def test_a_long_file_is_refused_without_being_decoded(tmp_path, monkeypatch, name):
    monkeypatch.setattr(files, "MAX_SECONDS", 2)
    monkeypatch.setattr(ffmpeg, "blocks", None)
    soundfile.write(tmp_path / name, np.zeros(5 * 16000), 16000)
    with pytest.raises(LimitError, match="longer than"):
        read_audio(tmp_path / name)


def test_a_header_that_claims_too_much_is_no_reason_to_refuse(tmp_path):
    soundfile.write(tmp_path / "a.flac", np.zeros(16000), 16000)
    content = bytearray((tmp_path / "a.flac").read_bytes())
    content[22] = 0xFF  # in the count of samples, which is now 74 hours
    assert len(files.decode_audio(bytes(content), "a.flac")) == 16000


@given(st.dictionaries(st.integers(0, 60), st.integers(0, 255), max_size=4), st.integers(0, 700))
def test_a_damaged_header_gives_samples_or_a_clear_error(tmp_path, damage, length):
    content = bytearray(wav(chunk(b"data", encode(noise(0.02, 0.1)))))
    for index, value in damage.items():
        content[index] = value
    (tmp_path / "a.wav").write_bytes(content[:length])
    try:
        outcome = np.abs(read_audio(tmp_path / "a.wav")).max() <= 1
    except AntiphonError as error:
        outcome = "a.wav" in str(error)
    assert outcome
