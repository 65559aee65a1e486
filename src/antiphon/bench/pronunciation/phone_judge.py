"""PocketSphinx's phone recogniser, which shares no model and no data with the learner."""

from pathlib import Path

from pocketsphinx import Decoder, get_model_path

from ...audio.pcm import ASR_RATE, Resampler, Samples, encode
from ...pronunciation.phones import edit_distance
from .cases import arpabet

_MARGIN_SECONDS, _FRAMES_PER_SECOND = 0.25, 100
_LEAD_SECONDS = 0.05, 0.03  # a word starts to sound, and ends, a little before its times say


class PhoneJudge:
    def __init__(self) -> None:
        phones = str(Path(get_model_path()) / "en-us/en-us-phone.lm.bin")
        self._decoder = Decoder(allphone=phones, allphone_ci=True, lm=None, lw=2, loglevel="FATAL")

    def hear(self, audio: Samples, rate: int, start: float, end: float) -> list[str]:
        """The phones whose middles lie between two times."""
        opening = max(0, start - _MARGIN_SECONDS)
        clip = audio[round(opening * rate) : round((end + _MARGIN_SECONDS) * rate)]
        self._decoder.reinit_feat()  # so that no clip owes anything to the one before
        self._decoder.start_utt()
        self._decoder.process_raw(encode(Resampler(rate, ASR_RATE).push(clip, True)), full_utt=True)
        self._decoder.end_utt()
        heard = [s for s in self._decoder.seg() or () if s.word.isalpha() and s.word != "SIL"]
        middles = (
            opening + (s.start_frame + s.end_frame + 2) / 2 / _FRAMES_PER_SECOND for s in heard
        )
        start, end = start - _LEAD_SECONDS[0], end - _LEAD_SECONDS[1]
        return [s.word for s, middle in zip(heard, middles, strict=True) if start <= middle <= end]

    def error(self, slots: str, audio: Samples, rate: int, start: float, end: float) -> float:
        """Edits for each phone of `slots`."""
        wanted = arpabet(slots)
        return edit_distance(wanted, self.hear(audio, rate, start, end)) / len(wanted)
