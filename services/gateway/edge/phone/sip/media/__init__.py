"""A SIP call's audio and keys: what is agreed in SDP, and the RTP that carries it."""
