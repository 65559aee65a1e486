"""Teaches words through the services, and counts the phones that were learned wrongly."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ...audio.pcm import decode
from ...core.settings import Settings, changed
from ...voice.folder import VoiceFolder
from ..figures import percentiles
from .cases import Case, scores, slots_of
from .phone_judge import PhoneJudge
from .taught_forms import recalled_forms, retrieval, untaught_sentences
from .trial import Trial, open_trial, plain_entry

_SENTENCES = "She said {} twice.", "My guess was {}."

log = logging.getLogger(__name__)


async def taught(trial: Trial, cases: Sequence[Case]) -> dict[str, Any]:
    """After each take. A refused lesson leaves the word as it was, and that is scored."""
    said = [slots_of(case.word) for case in cases]
    report = {"untaught": scores(cases, said)}
    for number, arm in enumerate(("said once", "said twice")[: len(cases[0].takes)]):
        entries = [await trial.teach(case.word, case.takes[number]) for case in cases]
        said = [new.phonemes if new else old for new, old in zip(entries, said, strict=True)]
        wrong = np.array(
            [case.errors(slots)[0] > 0 for case, slots in zip(cases, said, strict=True)]
        )
        unsure = np.array([bool(entry and entry.choices) for entry in entries])
        report[arm] = scores(cases, said) | {
            "refused": entries.count(None),
            "unsure": int(unsure.sum()),
            "unsure_and_wrong": int((unsure & wrong).sum()),
        }
    await trial.forget()
    return report


async def _misheard(trial: Trial, judge: PhoneJudge, case: Case, voice: str) -> float:
    errors = []
    for seed, sentence in enumerate(_SENTENCES):
        speech = await trial.speak(sentence.format(case.word), seed, voice)
        word = next(timing for timing in speech.words if timing.text.startswith(case.word))
        audio = decode(bytes(speech.pcm))
        errors.append(judge.error(case.truths[0], audio, speech.sample_rate, word.start, word.end))
    return 100 * float(np.mean(errors))


async def said_by_clones(
    trial: Trial, cases: Sequence[Case], prompts: Sequence[bytes]
) -> dict[str, Any]:
    """The judge's phone errors, in names with their true phones. The clones take turns."""
    judge = PhoneJudge()
    for number, prompt in enumerate(prompts):
        await trial.client.voices.clone(f"person-{number}", prompt)
    await trial.remember([plain_entry(case.word, case.truths[0]) for case in cases])
    stock = [await _misheard(trial, judge, case, "") for case in cases]
    cloned = [
        await _misheard(trial, judge, case, f"person-{number % len(prompts)}")
        for number, case in enumerate(cases)
    ]
    await trial.forget()
    gaps = np.random.default_rng(0).choice(np.subtract(cloned, stock), (1000, len(cases))).mean(1)
    return {
        "stock_percent": round(float(np.mean(stock)), 1),
        "clones_percent": round(float(np.mean(cloned)), 1),
        "range_of_the_gap": np.percentile(gaps, (2.5, 97.5)).round().tolist(),
    }


async def measure(
    settings: Settings,
    groups: Mapping[str, Sequence[Case]],
    prompts: Sequence[bytes],
    known: Mapping[str, str],
    sentences: Sequence[str],
) -> dict[str, Any]:
    """Nothing is optimised, since that changes no phone."""
    report: dict[str, Any] = {}
    async with open_trial(changed(settings, pronunciation={"steps": 0})) as trial:
        for group in filter(groups.get, groups):
            report[group] = await taught(trial, groups[group])
            log.info("%s: %s", group, report[group])
        if prompts:
            report["said by clones"] = await said_by_clones(trial, groups["names"], prompts)
        if sentences:
            report["untaught_sentences"] = await untaught_sentences(trial, known, sentences)
    return report | {
        "learning_seconds": percentiles(trial.seconds[1:]),  # the first also loads the models
        "recalled_forms": recalled_forms(sorted(known)),
        "retrieval": retrieval(known, VoiceFolder(settings.voice.default)),
    }
