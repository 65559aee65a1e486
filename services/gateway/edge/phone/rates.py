"""The sample rates of a line's PCM16, in Hz."""

NARROWBAND, WIDEBAND = 8_000, 16_000
