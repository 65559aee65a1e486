"""Each alert against made-up histories, in a real Prometheus.

conda-forge has no promtool. So one scrape brings in every history, each in a period of its own, and
an alert counts as firing if its query has held throughout its `for`.
"""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from programs import DEPLOY, Processes
from prometheus_server import Prometheus

from antiphon.core.settings import SERVICES

MINUTES, PERIOD_MINUTES = 20, 40  # a history's length, and with the gap that keeps it apart


def rising(per_minute):
    return [per_minute * minute for minute in range(MINUTES + 1)]


def steps(before, after, minutes_ago):
    return [before] * (MINUTES + 1 - minutes_ago) + [after] * minutes_ago


def up(**replicas):
    """A service that is not named has one replica, which answers."""
    return {
        f'up{{job="antiphon",service="{name}",instance="{number}"}}': values
        for name in SERVICES
        for number, values in enumerate(replicas.get(name, [steps(1, 1, 0)]))
    }


def starts(times):
    return {'process_start_time_seconds{job="antiphon"}': times}


def outcomes(metric, **rates):
    return {f'antiphon_{metric}_total{{outcome="{o}"}}': rising(n) for o, n in rates.items()}


def streams(code, counts):
    return {f'antiphon_streams_total{{service="gateway",code="{code}"}}': counts}


def answers(quick_in_100):
    buckets = {"1.0": quick_in_100, "2.5": quick_in_100, "5.0": 100, "+Inf": 100}
    return {f'antiphon_ttfa_seconds_bucket{{le="{le}"}}': rising(n) for le, n in buckets.items()}


def gaps(seconds):
    return {
        'antiphon_playback_gap_seconds_total{service="gateway"}': rising(seconds),
        'antiphon_audio_seconds_total{service="vocoder"}': rising(60),
    }


def busy(service, seconds):
    return {f'antiphon_model_seconds_total{{service="{service}"}}': rising(seconds)}


# For each alert: the histories that fire it, which is one unless listed here, and then near misses.
FAULTS = {"AntiphonServiceDown": 3}
HISTORIES = {
    "AntiphonServiceDown": [
        up(tts=[]) | {'antiphon_audio_seconds_total{service="tts"}': rising(1)},
        up(asr=[steps(1, 0, 5)]),
        up(asr=[]),
        up(asr=[steps(1, 0, 1)]),
        up(asr=[rising(0), steps(1, 1, 0)]),
        up(tts=[]),
    ],
    "AntiphonRestarting": [starts(rising(60)), starts(steps(0, 900, 5))],
    "AntiphonTurnsFailing": [
        outcomes("turns", failed=1, completed=9, discarded=90),
        outcomes("turns", failed=1, completed=49, interrupted=50),
    ],
    "AntiphonInternalErrors": [
        streams("INTERNAL", steps(0, 1, 3)),
        streams("INTERNAL", steps(0, 1, 15)),
        streams("CANCELLED", rising(5)),
    ],
    "AntiphonSlowAnswers": [answers(90), answers(97)],
    "AntiphonPlaybackGaps": [gaps(1), gaps(0.3)],
    "AntiphonRefusingCallers": [
        streams("RESOURCE_EXHAUSTED", rising(1)),
        streams("RESOURCE_EXHAUSTED", steps(0, 50, 2)),
    ],
    "AntiphonStageSaturated": [busy("asr", 55), busy("asr", 40), busy("pronunciation", 60)],
    "AntiphonCallsUnlogged": [{"antiphon_unlogged_calls": steps(0, 3, n)} for n in (7, 2)],
    "AntiphonAgentRefused": [{"antiphon_agent_mistakes": steps(0, 1, n)} for n in (7, 2)],
    "AntiphonToolsFailing": [
        outcomes("tool_runs", failed=1, timed_out=2, ran=7),
        outcomes("tool_runs", failed=1, ran=4, cached=5),
    ],
}
CASES = [(alert, number) for alert, own in HISTORIES.items() for number in range(len(own))]
CASES.reverse()  # near misses come first in time, since an alert may remember a fault
_FIRST_END = (time.time() // 60 - PERIOD_MINUTES * len(CASES)) * 60
ENDS = {case: int(_FIRST_END) + 60 * PERIOD_MINUTES * index for index, case in enumerate(CASES)}


class Histories(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        for (alert, number), end in ENDS.items():
            for series, values in HISTORIES[alert][number].items():
                for minute, value in enumerate(values, -MINUTES):
                    self.wfile.write(f"{series} {value} {(end + 60 * minute) * 1000}\n".encode())

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory):
    with (
        HTTPServer(("127.0.0.1", 0), Histories) as server,
        Processes(tmp_path_factory.mktemp("alerts")) as processes,
    ):
        threading.Thread(target=server.serve_forever, daemon=True).start()
        processes.callback(server.shutdown)
        job = {
            "job_name": "histories",
            "honor_labels": True,
            "scrape_interval": "1s",
            "static_configs": [{"targets": [f"127.0.0.1:{server.server_port}"]}],
        }
        rules, config = str(DEPLOY / "prometheus/alerts.yml"), processes.folder / "config.yml"
        # Its own samples would date from now, and it takes none much older than its newest.
        settings = {"global": {"evaluation_interval": "1000d"}, "rule_files": [rules]}
        config.write_text(json.dumps(settings | {"scrape_configs": [job]}))
        running = Prometheus(processes, config)

        def has_scraped():
            assert running.values('up{job="histories"}') == [1]

        processes.until(has_scraped, 60)
        yield running


def test_every_alert_has_histories(prometheus):
    assert set(prometheus.rules()) == set(HISTORIES)


@pytest.mark.parametrize(("alert", "number"), CASES)
def test_an_alert_fires_on_its_fault_and_not_on_a_near_miss(prometheus, alert, number):
    rule, end = prometheus.rules()[alert], ENDS[alert, number]
    for series, values in HISTORIES[alert][number].items():  # or silence would prove nothing
        assert prometheus.values(f"{series} @ {end}") == [pytest.approx(values[-1])]
    window = {"start": end - rule["duration"], "end": end, "step": 60}
    found = prometheus.get("query_range", query=rule["query"], **window)["result"]
    fires = any(len(series["values"]) > rule["duration"] // 60 for series in found)
    assert fires == (number < FAULTS.get(alert, 1))
