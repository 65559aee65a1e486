"""Whether a pause ends a turn, judged by its words and by its sound."""
