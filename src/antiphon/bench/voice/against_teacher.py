"""Our voice through the services against its Piper teacher: clarity, first sound and CPU time."""

import asyncio
import contextlib
import itertools
import re
import time
from collections.abc import AsyncIterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from ...audio.levels import first_audible
from ...audio.pcm import ASR_RATE, Resampler, Samples, decode
from ...core.settings import DEFAULT_LLM, SPEECH_STAGES, Settings, changed
from ...mesh.access import private_mesh
from ...mesh.supervisor import Mesh
from ...models.onnx_runtime import open_session, session_options
from ...models.store import converted, piper_voice
from ...net.rpc import Rpc, open_channel
from ...sdk.client import Client
from ...sdk.results import Speech
from ...text.phonemes.espeak import load_piper
from ...v1.common_pb2 import SpeechOptions
from ...v1.lm_pb2 import GenerateConfig, GenerateRequest, GenerateResponse
from ...v1.lm_pb2_grpc import LmServiceStub
from ...voice.folder import VoiceFolder
from ..figures import cpu_seconds, metric, percentiles

TOKENS_PER_SECOND = 25
_TIMED_SENTENCES = 60


async def speak_paced(
    address: str, sentences: list[list[str]], interval: float, **options: Any
) -> list[tuple[float, Speech]]:
    """Each sentence's speech, with the time at which its first piece was sent."""

    async def paced(pieces: list[str], start: float) -> AsyncIterator[str]:
        for index, piece in enumerate(pieces):
            await asyncio.sleep(start + index * interval - time.monotonic())
            yield piece

    results = []
    async with Client(address) as client:
        for seed, pieces in enumerate(sentences):
            start = time.monotonic()
            events = client.speak(paced(pieces, start), seed=seed, **options)
            results.append((start, await Speech.collect(events)))
    return results


def _piper(model: Path, sentences: list[str], threads: int) -> list[tuple[Samples, float, float]]:
    """Each sentence's audio, wall seconds and CPU seconds."""
    voice, results = load_piper(model, open_session(model, session_options(threads))), []
    for sentence in [sentences[0], *sentences]:  # the first is a warm-up
        wall, cpu = time.perf_counter(), time.process_time()
        audio = np.concatenate([chunk.audio_float_array for chunk in voice.synthesize(sentence)])
        results.append((audio, time.perf_counter() - wall, time.process_time() - cpu))
    return results[1:]


def tokenized(sentences: Sequence[str]) -> list[list[str]]:
    tokenizer = Tokenizer.from_file(str(converted("llama", DEFAULT_LLM) / "tokenizer.json"))
    pieces = []
    for sentence in sentences:
        ends = {end for _, end in tokenizer.encode(sentence).offsets}  # two may share a character
        pieces.append([sentence[a:b] for a, b in itertools.pairwise(sorted({0, *ends}))])
    return pieces


def spoken(address: str, sentences: Sequence[str]) -> list[Samples]:
    """Each sentence sent word by word, at 16 kHz."""
    made = asyncio.run(speak_paced(address, [re.findall(r"\s*\S+", s) for s in sentences], 0))
    return [at_asr_rate(speech) for _, speech in made]


def at_asr_rate(speech: Speech) -> Samples:
    return _resampled(decode(bytes(speech.pcm)), speech.sample_rate or ASR_RATE)


def _resampled(clip: Samples, rate: int) -> Samples:
    return Resampler(rate, ASR_RATE).push(clip, last=True).clip(-1, 1)


def _speed(mesh: Mesh, model: Path, sentences: list[str], rate: int) -> dict[str, Any]:
    tokens = tokenized(sentences)
    asyncio.run(speak_paced(mesh.address, tokens[:1], 0))  # a warm-up
    before = cpu_seconds(mesh)
    paced = asyncio.run(speak_paced(mesh.address, tokens, 1 / TOKENS_PER_SECOND))
    used = {name: seconds - before[name] for name, seconds in cpu_seconds(mesh).items()}
    # Piper at its best on each count: one thread costs the least CPU, and two finish soonest.
    frugal, quick = _piper(model, sentences, 1), _piper(model, sentences, 2)
    ours = percentiles(1000 * (s.audible_at - start) for start, s in paced if s.audible_at)
    theirs = percentiles(
        1000 * ((len(pieces) - 1) / TOKENS_PER_SECOND + wall + (first_audible(audio) or 0) / rate)
        for pieces, (audio, wall, _) in zip(tokens, quick, strict=True)
    )
    seconds = sum(speech.seconds for _, speech in paced)
    piper_cpu = sum(cost for _, _, cost in frugal) / sum(len(a) / rate for a, _, _ in frugal)
    return {
        "timed_sentences": len(sentences),
        "first_audible_ms": ours,
        "piper_first_audible_ms": theirs,
        "first_audible_ratio": round(ours["p50"] / theirs["p50"], 3),
        "ran_dry": sum(speech.dry_seconds > 0 for _, speech in paced),
        "cpu_per_audio_second": {name: round(cost / seconds, 4) for name, cost in used.items()},
        "piper_cpu_per_audio_second": round(piper_cpu, 4),
        "cpu_ratio": round(sum(used.values()) / seconds / piper_cpu, 3),
    }


def token_rates(settings: Settings, sentences: list[str], counts: Sequence[int]) -> dict[int, Any]:
    """By number of MTP modules: the lm service alone, given whole sentences, taking turns."""

    async def generate(address: str, text: str, seed: int) -> None:
        async with open_channel(address) as channel:
            config = GenerateConfig(options=SpeechOptions(seed=seed))
            call: Rpc[GenerateRequest, GenerateResponse]
            with Rpc(LmServiceStub(channel).Generate, "lm", GenerateRequest(config=config)) as call:
                call.requests.post(GenerateRequest(text=text))
                call.requests.close()
                async for _ in call:
                    pass

    def totals(mesh: Mesh) -> np.ndarray:
        names = "speech_tokens", "backbone_passes", "model_seconds"
        return np.array([metric(mesh, "lm", f"antiphon_{name}_total") for name in names])

    with contextlib.ExitStack() as stack:
        meshes = {}
        for count in counts:
            own = changed(settings, voice={"draft_modules": count})
            meshes[count] = stack.enter_context(private_mesh(own, ["lm"]))
        before = {count: totals(mesh) for count, mesh in meshes.items()}
        for (seed, text), mesh in itertools.product(enumerate(sentences), meshes.values()):
            asyncio.run(generate(mesh.children["lm"].address, text, seed))
        made = {count: totals(mesh) - before[count] for count, mesh in meshes.items()}
    return {
        count: {
            "tokens_per_pass": round(float(tokens / passes), 2),
            "tokens_per_second": round(tokens / time),
        }
        for count, (tokens, passes, time) in made.items()
    }


def measure(
    settings: Settings, sentences: list[str], teacher: str | None, judged: bool
) -> dict[str, Any]:
    settings = changed(settings, voice={"others": ()})
    manifest, drafts = VoiceFolder(settings.voice.default).manifest, settings.voice.draft_modules
    model, rate = piper_voice(teacher or manifest.teacher), manifest.sample_rate
    timed, report = sentences[:_TIMED_SENTENCES], dict[str, Any](sentences=len(sentences))
    rates = token_rates(settings, timed, sorted({0, drafts}))
    with private_mesh(settings, SPEECH_STAGES) as mesh:
        report |= _speed(mesh, model, timed, rate)
        report["tokens_per_backbone_pass"] = rates[drafts]["tokens_per_pass"]
        report["by_mtp_modules"] = rates
        if not judged:
            return report
        with ThreadPoolExecutor(1) as beside:  # nothing is timed now, so both cores may work
            taught = beside.submit(_piper, model, sentences, 1)
            clips = {"": spoken(mesh.address, sentences)}
        clips["teacher_"] = [_resampled(audio, rate) for audio, _, _ in taught.result()]
    from .clarity import clarity

    for name, scores in clarity(settings, sentences, clips).items():
        report |= {name + figure: value for figure, value in scores.items()}
    return report
