"""`bench tasks`: whether the agent makes the right call, tells the truth about it, and how soon."""
