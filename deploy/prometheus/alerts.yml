groups:
  - name: antiphon
    rules:
      - alert: AntiphonServiceDown
        # A service with no replicas has no `up` at all. tts may have none, unless it spoke today.
        expr: >-
          max by (service) (up{job="antiphon"}) == 0
          or group by (service) (
            absent(up{job="antiphon", service="gateway"})
            or absent(up{job="antiphon", service="asr"})
            or absent(up{job="antiphon", service="predictor"})
            or absent(up{job="antiphon", service="llm"})
            or absent(up{job="antiphon", service="lm"})
            or absent(up{job="antiphon", service="acoustic"})
            or absent(up{job="antiphon", service="vocoder"})
            or absent(up{job="antiphon", service="pronunciation"})
            or absent(up{job="antiphon", service="tts"})
              and on () max_over_time(antiphon_audio_seconds_total{service="tts"}[1d]) > 0
          )
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica of the {{ $labels.service }} service answers.

      - alert: AntiphonRestarting
        expr: changes(process_start_time_seconds{job="antiphon"}[15m]) > 2
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.service }} service on {{ $labels.instance }} keeps restarting.

      - alert: AntiphonTurnsFailing
        expr: >-
          sum(rate(antiphon_turns_total{outcome="failed"}[5m]))
          / sum(rate(antiphon_turns_total{outcome!="discarded"}[5m])) > 0.05
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of replies fail."

      - alert: AntiphonInternalErrors
        expr: sum by (service) (increase(antiphon_streams_total{code="INTERNAL"}[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.service }} service hit a bug; its log has the traceback.

      - alert: AntiphonSlowAnswers
        expr: histogram_quantile(0.95, sum by (le) (rate(antiphon_ttfa_seconds_bucket[5m]))) > 2.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Time to first audio is {{ $value | humanizeDuration }} at the 95th percentile.

      - alert: AntiphonPlaybackGaps
        expr: >-
          sum(rate(antiphon_playback_gap_seconds_total[5m]))
          / sum(rate(antiphon_audio_seconds_total[5m])) > 0.01
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Gaps add {{ $value | humanizePercentage }} to the length of replies.

      - alert: AntiphonRefusingCallers
        expr: sum(rate(antiphon_streams_total{service="gateway", code="RESOURCE_EXHAUSTED"}[2m])) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The gateway keeps refusing streams that are over a limit.

      - alert: AntiphonStageSaturated
        # Pronunciation learns in spare time, and is meant to stay busy.
        expr: avg by (service) (rate(antiphon_model_seconds_total{service!="pronunciation"}[5m])) > 0.8
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.service }} model is busy {{ $value | humanizePercentage }} of the time.

      - alert: AntiphonCallsUnlogged
        expr: max(antiphon_unlogged_calls) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Calls wait in memory for the call log's database, and a restart would lose them.

      - alert: AntiphonAgentRefused
        expr: max(antiphon_agent_mistakes) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: An agent's file has a mistake, which the gateway's log names.

      - alert: AntiphonToolsFailing
        expr: >-
          sum(rate(antiphon_tool_runs_total{outcome=~"failed|timed_out"}[5m]))
          / sum(rate(antiphon_tool_runs_total[5m])) > 0.2
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of tool calls fail or time out."
