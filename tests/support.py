"""Test speech, ways to compare it, and handles on the servers that tests start."""

import asyncio
import contextlib
import functools
import itertools
import os
import re
import shutil
import signal
from collections import Counter

import grpc
import numpy as np
import psutil
import pytest
import redis
import soxr
from grpc_health.v1 import health_pb2, health_pb2_grpc
from hypothesis import strategies as st

from antiphon.audio.pcm import decode
from antiphon.models.onnx_runtime import open_session
from antiphon.models.store import piper_voice
from antiphon.text.phonemes.frontend import FrontEnd
from antiphon.training.teacher import Teacher
from antiphon.voice.cloning.analysis import analyse
from antiphon.voice.cloning.frames import PITCH, VOICING

RATE = 16_000
SMALL_LLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
TEACHER = "en_US-ljspeech-medium"
CHROMIUM = next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
# The flag replaces Playwright's own, so the list starts with what Playwright turns off.
_UNUSED_FEATURES = """
    AimEnabled AvoidCorsURLLoaderRestartOnRedirect AvoidUnnecessaryBeforeUnloadCheckSync
    DestroyProfileOnBrowserClose HttpsFirstBalancedModeAutoEnable HttpsUpgrades LensOverlay
    MediaRouter NetworkTimeServiceQuerying OptimizationHints PaintHolding PreconnectToSearch
    SuppressFullscreenFromUnfocusedView ThirdPartyStoragePartitioning
    BackForwardCache InitialWebUI RenderDocument Translate WebUIOmniboxAimPopup WebUIOmniboxPopup
    WebUIReloadButton WebRtcHideLocalIpsWithMdns
""".split()
needs_chromium = pytest.mark.skipif(
    not CHROMIUM and not os.environ.get("CI"), reason="needs Chromium"
)


@functools.cache
def teacher(name=TEACHER):
    return Teacher(piper_voice(name))


@functools.cache
def spoken(text, length_scale=1.0):
    """`text` in another Piper voice than ours, with no noise, so that every run hears the same."""
    john = teacher("en_US-john-medium")
    front_end = FrontEnd(john.phoneme_ids, john.espeak_voice)
    phonemes = [p for word in front_end.push(text) + front_end.finish() for p in word.phonemes]
    latents = john.say(phonemes, length_scale, (0, 0), 0)[0]
    audio = soxr.resample(vocode_whole(john, latents), john.sample_rate, RATE)
    audio *= 0.5 / np.abs(audio).max()
    loud = np.flatnonzero(np.abs(audio) > 0.01)
    return audio[loud[0] : loud[-1]]


def six_seconds():
    """Enough to clone."""
    return join(
        "The library opens at nine, and closes just before supper.",
        0.3,
        "Shall I keep a seat for you by the fire?",
    )


def pitch_of(samples):
    """Median hertz of 16 kHz speech."""
    frames = analyse(samples)
    return float(np.exp(np.median(frames[frames[:, VOICING] > 0.5, PITCH])))


def vocode_whole(piper, latents):
    decoder = open_session(piper.decoder.SerializeToString())
    return decoder.run(None, {decoder.get_inputs()[0].name: latents.T[None]})[0].ravel()


def silence(seconds):
    return np.zeros(round(seconds * RATE), np.float32)


def noise(seconds, level, seed=0):
    return np.random.default_rng(seed).normal(0, level, round(seconds * RATE)).astype(np.float32)


def join(*parts):
    """Strings are spoken, and numbers are seconds of silence."""
    render = {str: spoken, float: silence, int: silence, np.ndarray: np.asarray}
    return np.concatenate([render[type(part)](part) for part in parts])


def words(text):
    return re.findall(r"[a-z0-9']+", text.lower())


def cut(sequence, sizes):
    """Pieces of the sizes given, repeating."""
    start = 0
    for size in itertools.cycle(sizes):
        if start >= len(sequence):
            return
        yield sequence[start : start + size]
        start += size


def cut_sizes(largest):
    return st.lists(st.integers(0, largest), min_size=1, max_size=8).filter(any)


def descriptors():
    """This process's, less the call log's pool, which keeps up to 5 once writes have overlapped."""
    process = psutil.Process()
    logs = Counter(file.path for file in process.open_files() if file.path.endswith("calls.db"))
    return process.num_fds() - sum(min(count, 5) for count in logs.values())


async def eventually(condition, seconds=20):
    async with asyncio.timeout(seconds):
        while not condition():
            await asyncio.sleep(0.05)


def heard_in(speech, whisper):
    """The words that ASR reads back from a `Speech`."""
    samples = soxr.resample(decode(bytes(speech.pcm)), speech.sample_rate, RATE)
    return words(whisper.transcribe(join(0.2, samples)).text)


def launch_chromium(playwright, flags):
    """With no GPU to emulate and no toolbar to draw, a page loads in half the time."""
    flags = ["--disable-gpu", f"--disable-features={','.join(_UNUSED_FEATURES)}", *flags]
    flags.append("--allow-loopback-in-peer-connection")  # which may be the only interface
    return playwright.chromium.launch(executable_path=CHROMIUM, args=flags)


def chromium(playwright, microphone=None):
    flags = [
        "--use-fake-ui-for-media-stream",
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-audio-capture={microphone}%noloop",
    ]
    return launch_chromium(playwright, flags if microphone else [])


def serving(address):
    with grpc.insecure_channel(address) as channel:
        try:
            check = health_pb2_grpc.HealthStub(channel).Check
            reply = check(health_pb2.HealthCheckRequest(), timeout=2)
        except grpc.RpcError:
            return False
    return reply.status == reply.SERVING


def kill_redis(url, freeze=False):
    """Signals the test's own private server at once. Leaving the result thaws a frozen one."""
    with redis.Redis.from_url(url) as client:
        pid = client.info("server")["process_id"]
    os.kill(pid, signal.SIGSTOP if freeze else signal.SIGKILL)
    thaw = contextlib.ExitStack()
    if freeze:
        thaw.callback(os.kill, pid, signal.SIGCONT)
    return thaw
