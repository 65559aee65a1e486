"""How a graph for several streams names its values. Serving uses this without loading onnx."""


def in_slot(name: str, slot: int) -> str:
    """The name of one stream's input or output."""
    return f"{slot}/{name}"
