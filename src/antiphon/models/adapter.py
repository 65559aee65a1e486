"""The low-rank adapter that teaches the default LLM to call tools. `train-agent` makes it."""

from pathlib import Path

TOOL_ADAPTER = Path(__file__).with_name("tool_adapter.safetensors")
TUNED_MARK = "tuned"  # a file in each conversion that has it merged in
