"""A chat model's tokenizer and template: messages to tokens."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jinja2.sandbox import ImmutableSandboxedEnvironment
from tokenizers import Tokenizer

from ..core.errors import ModelError

_BREAK = "\u200b"  # put inside a control token's spelling, it leaves plain text
_TOOL_TAGS = ("<tool_call>", "</tool_call>", "<tool_response>", "</tool_response>")


class ChatTemplate:
    def __init__(self, folder: Path) -> None:
        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        config = json.loads((folder / "tokenizer_config.json").read_bytes())
        file = folder / "chat_template.jinja"
        template = file.read_text() if file.exists() else config.get("chat_template")
        if not isinstance(template, str):
            raise ModelError("llm.model has no chat template; use an instruction-tuned model")
        environment = ImmutableSandboxedEnvironment(trim_blocks=True, lstrip_blocks=True)
        names = {key: value for key, value in config.items() if key.endswith("_token")}
        self._template = environment.from_string(template, names)
        self.controls = {
            index: token.content
            for index, token in self.tokenizer.get_added_tokens_decoder().items()
            if token.special or token.content in _TOOL_TAGS
        }
        self._control = re.compile("|".join(map(re.escape, self.controls.values())) or "(?!)")

    def as_text(self, content: str) -> str:
        """So that nobody's words become a control token."""
        return self._control.sub(lambda found: found[0][0] + _BREAK + found[0][1:], content)

    def tokens(self, text: str) -> list[int]:
        ids: list[int] = self.tokenizer.encode(text, add_special_tokens=False).ids
        return ids

    def prompt(self, messages: Sequence[dict[str, Any]]) -> list[int]:
        """Their content is taken as it is: see `as_text`."""
        return self.tokens(self._template.render(messages=messages, add_generation_prompt=True))
