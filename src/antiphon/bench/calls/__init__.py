"""`bench calls`: whole dialogues, as a caller has them."""
