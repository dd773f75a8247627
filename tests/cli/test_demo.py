import json
import os
import re
import subprocess
import sys

from gampo.daemon.demo.local_daemon import GAMPO
from tests.support.samples import SAMPLE


def run_demo(folder, *options):
    scratch = folder / "scratch"
    scratch.mkdir()
    environment = os.environ | {"TMPDIR": str(scratch), "GAMPO_STORE__PATH": str(folder / "mine.db")}
    result = subprocess.run(
        [*GAMPO, "demo", *options], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    assert not list(scratch.iterdir())
    assert not (folder / "mine.db").exists()
    return result.stdout


def test_the_demo_learns_alerts_and_cleans_up(tmp_path):
    output = run_demo(tmp_path)
    first, last = map(float, re.search(r"from ([\d.]+)% .* to ([\d.]+)%", output).groups())
    assert first < last
    assert last >= 90
    assert output.count("ALERT m6: Harbour closed by storm") == 1
    assert "Copies held back: 1." in output


def test_the_demo_takes_other_data_with_any_labels_and_repeated_ids(tmp_path):
    labels = {"ham": 'so "called" news', "spam": "[red]junk"}
    rows = [{"id": "same", "text": row["text"], "label": labels[row["label"]]} for row in SAMPLE[:12]]
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    output = run_demo(tmp_path, "--data", "rows.jsonl")
    assert "learnt 12 lessons" in output
    assert "[red]junk" in output


def test_without_its_extra_the_demo_says_what_to_install():
    without = "import sys; sys.modules['noida_db'] = None; from gampo.daemon.cli import main; main()"
    result = subprocess.run([sys.executable, "-c", without, "demo"], capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (2, "")
    assert 'pip install ".[demo]"' in result.stderr
