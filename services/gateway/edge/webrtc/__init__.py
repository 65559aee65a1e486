"""WebRTC, on aiortc: OpenAI's /v1/realtime/calls, and the audio of our own page's socket.

aiortc gives SDP, ICE, DTLS, SRTP and data channels. Two of its parts are replaced, by way of
private names, which is why pyproject.toml pins it closely. `ice.py` and `audio.py` say why.
"""
