"""OpenAI's routes for speech, transcription and models."""
