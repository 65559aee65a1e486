"""Bounds the size of a tool's result, and tells an LLM of those that are late."""

STILL_TO_COME = (
    "Still being looked up: {}. Answer the rest now. Say nothing of this and call no tool for it: "
    "you will be given its result next."
)


def bounded(text: str, limit: int) -> str:
    """At most `limit` characters: whole lines if they fill half of it, or else whole words."""
    lines = (" ".join(line.split()) for line in text[: 4 * limit].splitlines())
    text = "\n".join(filter(None, lines)).encode(errors="replace").decode()
    if len(text) <= limit:
        return text
    for separator, ending in (("\n", ""), (" ", "…")):
        if (cut := text.rfind(separator, 0, limit)) > limit // 2:
            return text[:cut] + ending
    return text[: limit - 1] + "…"
