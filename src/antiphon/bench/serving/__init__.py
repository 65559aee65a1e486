"""`bench ttfa`, `load` and `operations`: how soon a mesh answers, and how much it holds."""
