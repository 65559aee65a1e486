"""What the dictation head can hear."""

import string

BLANK = ""
WORD = "word"  # any word that is not dictated
REPEATS = {"double": 2, "triple": 3}
SYMBOLS = (BLANK, *string.ascii_uppercase, *string.digits, *REPEATS, WORD)
DIGIT_NAMES = "zero one two three four five six seven eight nine".split()
