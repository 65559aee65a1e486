"""Audio that ships with the package."""

from pathlib import Path

# "What is the capital of France?", synthesised by Piper's en_US-john-medium.
QUESTION = Path(__file__).parent / "question.wav"
# "How much disk space is free, because I want to download a big model tonight.", likewise.
TOOL_QUESTION = Path(__file__).parent / "tool-question.wav"
# "Please book a table for two people tomorrow evening at half past six, in the name of Taylor.", by
# en_US-ljspeech-medium.
BOOKING = Path(__file__).parent / "booking.wav"
