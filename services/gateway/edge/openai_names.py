"""What OpenAI's clients send for a voice and for a recogniser's prompt, in our terms."""

from antiphon.tts.choice import OPENAI_VOICES

_PROMPT_CHARS = 300  # the end of a prompt that is kept; it fits the vocabulary's limit


def own_voice(name: str) -> str:
    """One of OpenAI's gets the server's default."""
    return "" if name in OPENAI_VOICES else name


def vocabulary_of(prompt: str) -> list[str]:
    return [prompt[-_PROMPT_CHARS:]] if prompt.strip() else []
