"""What each edge adds to the time to first audio: one question a call, paired with gRPC."""

import asyncio
import contextlib
import random
import secrets
import tempfile
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...audio.pcm import ASR_RATE, AudioFormat, Resampler, Samples, encode
from ...core.phone_settings import PhoneSettings
from ...core.settings import DEFAULT_TENANT, STAGES, GatewaySettings, Settings, changed, validated
from ...mesh.supervisor import LOOPBACK, Mesh
from ...net.ports import claim_port
from ...net.rpc import meanwhile
from ...testing.caller import PacedMicrophone
from ...testing.certificates import Certificate, self_signed
from ...testing.llm import ScriptedLlm
from ...training.rooms import PHONE
from ..figures import metric_of, percentiles
from ..meshes import started
from . import edge_clients
from .edge_clients import EdgeAddresses, Loudspeaker

EDGES = {
    "grpc": AudioFormat(),  # against itself, which shows the noise of the method
    "websocket": AudioFormat(),
    "realtime": AudioFormat(24_000),
    "webrtc": AudioFormat(24_000),
    "sip": PHONE,
    "sip-g722": AudioFormat(),  # these two by TLS, with SRTP
    "sip-opus": AudioFormat(),
    "twilio": PHONE,
}
_PACKETS_A_SECOND = 50
_LEAD_IN_PACKETS = 25
_ANSWER_SECONDS = 10
_POLL_SECONDS = 0.05
_RESAMPLES = 2000


@dataclass(frozen=True)
class _Arm:
    edge: str
    format: AudioFormat
    is_baseline: bool = False


@dataclass(frozen=True)
class _Timing:
    ttfa_ms: float
    jitter_buffer_ms: float


def _baseline(edge: str) -> _Arm:
    is_phone = edge.startswith(("sip", "twilio"))
    return _Arm("grpc-as-phone" if is_phone else "grpc", EDGES[edge], is_baseline=True)


def _packets(question: Samples, audio_format: AudioFormat) -> tuple[list[bytes], bytes]:
    """The microphone up to the end of speech, and a packet of silence."""
    size = audio_format.sample_rate // _PACKETS_A_SECOND
    samples = Resampler(ASR_RATE, audio_format.sample_rate).push(question, last=True)
    samples = np.pad(samples, (_LEAD_IN_PACKETS * size, -len(samples) % size))
    packets = [encode(packet, audio_format.encoding) for packet in samples.reshape(-1, size)]
    return packets, packets[0]


async def _ttfa_ms(server: EdgeAddresses, arm: _Arm, question: Samples) -> float | None:
    """None if the agent cut in, or did not answer."""
    speech, silence = _packets(question, arm.format)
    speaker = Loudspeaker(arm.format)
    async with getattr(edge_clients, arm.edge.replace("-", "_"))(server, speaker) as send:
        microphone = PacedMicrophone(send, silence)
        async with meanwhile(microphone.run()):
            spoke_at = await microphone.speak(speech)
            if speaker.audible_at.done():
                return None
            answered, _ = await asyncio.wait([speaker.audible_at], timeout=_ANSWER_SECONDS)
    return 1000 * (speaker.audible_at.result() - spoke_at) if answered else None


async def _time(mesh: Mesh, server: EdgeAddresses, arm: _Arm, question: Samples) -> _Timing | None:
    gateway = mesh.children["gateway"]
    held = metric_of(gateway, "antiphon_hop_seconds_sum", hop="jitter_buffer")
    ttfa_ms = await _ttfa_ms(server, arm, question)
    async with asyncio.timeout(_ANSWER_SECONDS):
        while metric_of(gateway, "antiphon_open_calls"):  # noqa: ASYNC110
            await asyncio.sleep(_POLL_SECONDS)
    held = metric_of(gateway, "antiphon_hop_seconds_sum", hop="jitter_buffer") - held
    return None if ttfa_ms is None else _Timing(ttfa_ms, 1000 * held)


def _compared(ours: Sequence[_Timing | None], grpc: Sequence[_Timing | None]) -> dict[str, Any]:
    pairs = [(one, other) for one, other in zip(ours, grpc, strict=True) if one and other]
    counts = {"pairs": len(pairs), "cut_in_or_unanswered": ours.count(None)}
    counts["grpc_cut_in_or_unanswered"] = grpc.count(None)
    if not pairs:
        return counts
    added = [one.ttfa_ms - one.jitter_buffer_ms - other.ttfa_ms for one, other in pairs]
    medians = np.median(np.random.default_rng(0).choice(added, (_RESAMPLES, len(added))), 1)
    return {
        "added_ms": round(float(np.median(added)), 1),
        "added_ms_95%_interval": np.percentile(medians, [2.5, 97.5]).round(1).tolist(),
        "jitter_buffer_ms": percentiles(one.jitter_buffer_ms for one, _ in pairs),
        "ttfa_ms": percentiles(one.ttfa_ms for one, _ in pairs),
        "grpc_ttfa_ms": percentiles(other.ttfa_ms for _, other in pairs),
        **counts,
    }


@contextlib.asynccontextmanager
async def _serving(
    settings: Settings, certificate: Certificate
) -> AsyncIterator[tuple[Mesh, EdgeAddresses]]:
    """On loopback, and with a phone of its own in place of the one in the settings."""
    token, key = secrets.token_hex(16), secrets.token_hex(16)
    with claim_port(LOOPBACK, 0) as free:
        sips = free.getsockname()
    tls = {"port": sips[1], **certificate.files}
    phone = validated(PhoneSettings, {"sip_port": 0, "tls": tls, "twilio": {"auth_token": token}})
    # With no greeting set, the agent would say hello on the phone. This one makes no sound.
    gateway = GatewaySettings(greeting="...", api_keys={DEFAULT_TENANT: (key,)})
    settings = changed(settings.model_copy(update={"gateway": gateway}), voice={"seed": 0})
    async with started(settings, STAGES, scripted=ScriptedLlm(), page=True, phone=phone) as mesh:
        facts = mesh.children["gateway"].facts
        sip = LOOPBACK, int(facts["sip"].rpartition(":")[2])
        http = facts["page"].rstrip("/")
        yield mesh, EdgeAddresses(mesh.address, http, sip, sips, certificate.trusting(), token, key)


async def measure(
    settings: Settings, questions: Sequence[Samples], edges: Sequence[str]
) -> dict[str, Any]:
    pairs = {edge: (_Arm(edge, EDGES[edge]), _baseline(edge)) for edge in edges}
    timings: dict[_Arm, list[_Timing | None]] = {arm: [] for pair in pairs.values() for arm in pair}
    order = random.Random(0)
    async with contextlib.AsyncExitStack() as stack:
        certificate = self_signed(Path(stack.enter_context(tempfile.TemporaryDirectory())), "sip")
        mesh, server = await stack.enter_async_context(_serving(settings, certificate))
        for arm in timings:  # a warm-up, not counted
            await _time(mesh, server, arm, questions[0])
        for question in questions:
            for arm in order.sample(list(timings), len(timings)):
                timings[arm].append(await _time(mesh, server, arm, question))
    return {edge: _compared(timings[ours], timings[grpc]) for edge, (ours, grpc) in pairs.items()}
