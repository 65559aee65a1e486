"""What OpenAI's clients send for a voice and for a recogniser's prompt, in our terms."""

_VOICES = "alloy ash ballad cedar coral echo fable marin nova onyx sage shimmer verse".split()
_PROMPT_CHARS = 300  # the end of a prompt that is kept; it fits the vocabulary's limit


def own_voice(name: str) -> str:
    """One of OpenAI's gets the server's default."""
    return "" if name in _VOICES else name


def vocabulary_of(prompt: str) -> list[str]:
    return [prompt[-_PROMPT_CHARS:]] if prompt.strip() else []
