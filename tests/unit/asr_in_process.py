"""The asr service with its real models and no mesh, and more voices for it to hear."""

import asyncio
import functools
from pathlib import Path

import numpy as np
import soxr
from support import RATE, cut, teacher, vocode_whole

from antiphon.audio.files import read_audio
from antiphon.audio.pcm import encode
from antiphon.core.settings import load_settings
from antiphon.runtime.streams import respond
from antiphon.services.asr.servicer import AsrService
from antiphon.text.phonemes.frontend import FrontEnd
from antiphon.v1.asr_pb2 import RecognizeConfig, RecognizeRequest, Situation
from antiphon.v1.common_pb2 import Commit, End, ListenOptions

COMMIT = RecognizeRequest(commit=Commit())


@functools.cache
def loaded_service():
    service = AsrService(load_settings())
    asyncio.run(service.load())
    return service


def recording(name):
    return read_audio(Path(__file__).parents[1] / "data" / "speech" / f"{name}.ogg")


async def recognize(service, config, parts):
    responses = []

    async def requests():
        yield RecognizeRequest(config=config)
        for part in parts:
            if isinstance(part, RecognizeRequest):
                yield part
                continue
            for packet in cut(encode(part), [8 * RATE]):
                yield RecognizeRequest(audio=packet)
        yield RecognizeRequest(end=End())

    async def write(response):
        responses.append(response)

    await respond(service.recognize, requests(), write)
    return responses


def responses_to(*parts, conversation=False, held_language="", **options):
    """Each part is audio or a request."""
    config = RecognizeConfig(conversation=conversation, options=ListenOptions(**options))
    config.held_language = held_language
    return asyncio.run(recognize(loaded_service(), config, parts))


def finals(*parts, **options):
    """Those with no words are left out."""
    transcripts = (response.transcript for response in responses_to(*parts, **options))
    return [transcript for transcript in transcripts if transcript.final and transcript.text]


def text_of(transcripts):
    return " ".join(transcript.text for transcript in transcripts)


def situation(**fields):
    return RecognizeRequest(situation=Situation(**fields))


@functools.cache
def spoken_by_a_woman(text):
    """Like `spoken`, the same in every run."""
    piper = teacher()
    front_end = FrontEnd(piper.phoneme_ids, piper.espeak_voice)
    phonemes = [p for word in front_end.push(text) + front_end.finish() for p in word.phonemes]
    latents = piper.say(phonemes, 1.0, (0, 0), 0)[0]
    audio = soxr.resample(vocode_whole(piper, latents), piper.sample_rate, RATE)
    return audio * 0.5 / np.abs(audio).max()
