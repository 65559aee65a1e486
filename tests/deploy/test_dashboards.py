import sys

from programs import DEPLOY, output


def test_the_committed_dashboards_are_what_the_script_writes(tmp_path):
    output(sys.executable, DEPLOY / "grafana/generate.py", tmp_path)
    committed, written = (
        {file.name: file.read_text() for file in folder.iterdir()}
        for folder in (DEPLOY / "grafana/dashboards", tmp_path)
    )
    assert committed == written, "run deploy/grafana/generate.py"
