"""How the built-in LLM reads tools and writes calls. Serving and training share it."""
