"""Twilio Media Streams, on the HTTP port."""
