"""The caller's audio, its echo, and what the asr service is told and reports."""
