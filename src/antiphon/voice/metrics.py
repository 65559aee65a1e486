"""Counted by every service that makes audio."""

from prometheus_client import Counter

AUDIO_SECONDS = Counter("antiphon_audio_seconds", "Speech rendered")
