"""OpenAI's Realtime protocol, translated to and from a stepwise call."""
