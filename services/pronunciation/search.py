"""The search for the likeliest phones in a recogniser's frames."""

from collections import defaultdict

import numpy as np

from antiphon.core.arrays import Floats

_BEAM, _LEAST_LOG_ODDS = 24, -7.0


def likeliest(spikes: Floats) -> list[tuple[tuple[int, ...], float]]:
    """CTC's prefix search over [frames, classes]: sequences with their log probabilities."""
    beam: dict[tuple[int, ...], list[float]] = {(): [1.0, 0.0]}  # ending in a blank, and not
    for frame in spikes:
        odds = np.exp(frame.astype(np.float64))
        grown: defaultdict[tuple[int, ...], list[float]] = defaultdict(lambda: [0.0, 0.0])
        heard = (np.flatnonzero(frame[1:] > _LEAST_LOG_ODDS) + 1).tolist()
        for prefix, (blank, held) in beam.items():
            grown[prefix][0] += (blank + held) * odds[0]
            if prefix:
                grown[prefix][1] += held * odds[prefix[-1]]
            for phone in heard:
                start = blank if prefix[-1:] == (phone,) else blank + held
                grown[(*prefix, phone)][1] += start * odds[phone]
        beam = dict(sorted(grown.items(), key=lambda item: -sum(item[1]))[:_BEAM])
    return [(prefix, float(np.log(sum(ends) + 1e-300))) for prefix, ends in beam.items()]
