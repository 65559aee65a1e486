"""What the edges that carry audio by RTP share."""
