"""The engines that turn text into audio. The tts service serves them; `engine.py` is their API."""
