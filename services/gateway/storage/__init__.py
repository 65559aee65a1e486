"""What outlasts a stream: saved calls, recordings and usage."""
