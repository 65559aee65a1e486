"""`bench`. Each benchmark starts a mesh of its own; run them on an idle machine."""

from typer import Typer

from . import calls, serving, voice, words

app = Typer(help="Measure speed and quality. Run on an idle machine.")
for subject in (calls, serving, voice, words):
    app.add_typer(subject.app)
