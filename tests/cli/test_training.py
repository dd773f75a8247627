"""The commands that change a database without a broker."""

import os
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest

from gampo.daemon.state.database import Database
from gampo.daemon.state.schema import FORMAT_VERSION
from tests.support.samples import CLEAR_HAM, CLEAR_SPAM, SAMPLE
from tests.support.site import SPAM_CLASSIFIER

PROBES = [{"id": "s", "text": CLEAR_SPAM}, {"id": "h", "text": CLEAR_HAM}]


def sql(query, path="gampo.db"):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(query).fetchall()


def test_training_makes_a_default_classifier_readable_in_plain_sql(gampo, rows_file, trained):
    spam = sum(row["label"] == "spam" for row in SAMPLE)
    assert sql("SELECT * FROM class_statistics ORDER BY label") == [
        ("default", "ham", len(SAMPLE) - spam),
        ("default", "spam", spam),
    ]
    casinos = sum("casino" in row["text"].lower() for row in SAMPLE)
    assert sql("SELECT label, lessons FROM word_statistics WHERE word = 'casino'") == [("spam", casinos)]
    assert sql("PRAGMA journal_mode") == [("wal",)]
    verdicts = gampo("classify", rows_file(PROBES), "--json").json
    assert [(verdict["id"], verdict["label"]) for verdict in verdicts] == [("s", "spam"), ("h", "ham")]


def test_rows_without_ids_are_learnt_once_however_often_they_are_trained(gampo):
    Path("rows.csv").write_text("label,text\nham,ok\nham,ok\nspam,win\n")
    assert "3 learnt" in gampo("train", "rows.csv").out
    assert "3 unchanged" in gampo("train", "rows.csv").out
    assert sql("SELECT count(*) FROM lessons") == [(3,)]


def test_the_file_alone_holds_everything_once_a_command_ends(gampo, trained):
    assert sorted(path.name for path in Path().glob("gampo.db*")) == ["gampo.db", "gampo.db.lock"]
    gampo("train", "missing.csv", "--db", "other.db", status=1)
    assert not list(Path().glob("other.db*"))


def test_classifying_never_learns(gampo, rows_file, trained):
    before = Path("gampo.db").read_bytes()
    first, second = gampo("classify", rows_file([{"text": "zzqx"}] * 2), "--json").json
    assert first["score"] == second["score"]
    assert Path("gampo.db").read_bytes() == before


def test_one_class_gives_no_label_and_names_the_other(gampo, rows_file):
    Path("config.toml").write_text(SPAM_CLASSIFIER)
    gampo("train", rows_file({"text": f"offer {n}", "label": "spam"} for n in range(300)))
    verdict = gampo("classify", rows_file(PROBES), "--json").json[0]
    assert verdict["label"] is None
    assert "ham" in verdict["reason"]


def test_a_word_common_to_all_is_no_evidence_and_the_skew_shows(gampo, rows_file):
    rows = [{"text": f"hello offer{n}", "label": "spam"} for n in range(1000)]
    gampo("train", rows_file(rows + [{"text": f"hello lunch{n}", "label": "ham"} for n in range(10)]))
    [explanation] = gampo("explain", "--text", "hello", "--json").json
    assert explanation["label"] == "ham" or explanation["unsure"]
    assert "100 times" in gampo("status").out
    assert gampo("status", "--json").json[0]["classifiers"]["default"]["lessons"] == {"ham": 10, "spam": 1000}


def test_bad_rows_are_named_and_the_rest_is_learnt(gampo):
    Path("config.toml").write_text(SPAM_CLASSIFIER)
    Path("rows.jsonl").write_text(
        '{"text": "a", "label": "HAM "}\n{"text":\n'
        '{"text": "b", "label": "spma"}\n{"text": "c", "label": "spam"}\n'
    )
    errors = gampo("train", "rows.jsonl", status=1).err
    assert "rows.jsonl:2:" in errors
    assert "rows.jsonl:3: 'spma' is not a label of spam, which has ham, spam" in errors
    assert sql("SELECT text, label FROM lessons") == [("a", "ham"), ("c", "spam")]


def test_a_nul_in_an_id_is_refused_and_in_text_is_kept(gampo, rows_file):
    rows = rows_file(
        [{"id": "a\0b", "text": "x", "label": "ham"}, {"id": "a", "text": "x\0y", "label": "ham"}]
    )
    for _ in range(2):
        assert "NUL" in gampo("train", rows, status=1).err
    assert sql("SELECT id, text FROM lessons") == [("a", "x\0y")]


def test_a_file_goes_to_the_classifier_that_has_its_labels(gampo, rows_file):
    Path("config.toml").write_text(SPAM_CLASSIFIER + '[classifiers.language]\nlabels = ["en", "de"]\n')
    gampo("train", rows_file([{"text": "guten Tag", "label": "de"}]))
    assert sql("SELECT classifier FROM lessons") == [("language",)]
    assert "--classifier" in gampo("train", rows_file([{"text": "x", "label": "other"}]), status=2).err


def test_a_text_column_taken_for_labels_is_refused(gampo, rows_file):
    rows = rows_file({"text": "spam", "label": f"sentence {n}"} for n in range(300))
    assert "--label-column" in gampo("train", rows, status=2).err
    assert sql("SELECT count(*) FROM lessons") == [(0,)]


def test_an_export_trains_an_equal_database(gampo, rows_file, trained):
    mail = "From: a@example.org\nSubject: Hello\n\n" + "long " * 20_000
    Path("one.eml").write_text(mail)
    gampo("train", "one.eml", "--label", "ham")
    gampo(
        "train", rows_file([{"id": "r", "text": "x", "label": "spam", "reporter": "desk", "sampled": False}])
    )
    gampo("export", "lessons.jsonl")
    assert "unchanged" in gampo("train", "lessons.jsonl").out
    gampo("train", "lessons.jsonl", "--db", "other.db")
    query = "SELECT classifier, id, hash, label, reporter, sampled, fields, text FROM lessons"
    assert sql(query, "other.db") == sql(query)
    assert "exists" in gampo("export", "lessons.jsonl", status=1).err


def test_forgetting_by_id_reporter_time_and_classifier(gampo, rows_file, trained):
    before = sql("SELECT * FROM word_sums")
    rows = [{"id": f"r{n}", "text": f"poison {n}", "label": "ham", "reporter": "desk"} for n in range(1500)]
    gampo("train", rows_file(rows))
    assert gampo("forget", "r0", "unknown").out == "Forgot 1 lesson.\n"
    assert gampo("forget", "--reporter", "desk", "--since", "2999-01-01").out == "Forgot 0 lessons.\n"
    assert gampo("forget", "--reporter", "desk", "--yes").out == "Forgot 1,499 lessons.\n"
    assert sql("SELECT * FROM word_sums") == before
    assert b"poison" not in Path("gampo.db").read_bytes()
    gampo("forget", status=2)
    gampo("forget", "--all", "--classifier", "default")
    assert sql("SELECT count(*) FROM classifiers") == sql("SELECT count(*) FROM word_sums") == [(0,)]


def test_a_large_loss_is_counted_and_asked_about_first(gampo, trained, monkeypatch):
    everything, loss = ("forget", "--since", "2001-01-01"), "120 of the 120 lessons of default"
    assert loss in gampo(*everything, "--dry-run", "--yes").out
    assert "forget 1 of the 120" in gampo("forget", SAMPLE[0]["id"], "unknown", "--dry-run").out
    assert "no lesson" in gampo("forget", "--reporter", "misspelt", "--dry-run").out
    assert f"{loss}; if you mean it, pass --yes" in gampo(*everything, status=1).err
    for answer, status, left in (("n", 1, 120), ("y", 0, 0)):
        keyboard, terminal = os.openpty()
        with os.fdopen(keyboard, "w") as typed, os.fdopen(terminal) as stdin:
            print(answer, file=typed, flush=True)
            monkeypatch.setattr(sys, "stdin", stdin)
            assert loss in gampo(*everything, status=status).err
        assert sql("SELECT count(*) FROM lessons") == [(left,)]


def test_a_row_that_forgets_does_so_as_feedback_would(gampo, rows_file):
    rows = rows_file({"id": id, "text": f"words of {id}", "label": "ham"} for id in "abcd")
    for name in ("one", "two"):
        gampo("train", rows, "--classifier", name)
    forgets = [{"id": "a"}, {"id": "b", "classifier": "one"}, {"id": "c", "text": "words of c"}]
    assert "3 forgotten" in gampo("train", rows_file(row | {"forget": True} for row in forgets)).out
    gampo("train", rows_file([{"id": "d", "forget": True}]), "--classifier", "two")
    assert sql("SELECT classifier, id FROM lessons ORDER BY 1") == [("one", "d"), ("two", "b")]


@pytest.mark.parametrize("command", ["watch add w --example ship", "forget no-such-id", "refit"])
def test_a_command_run_with_lower_limits_costs_no_lessons(gampo, trained, command):
    Path("config.toml").write_text("[limits]\nlessons = 10\nmodel_mb = 0.01\n")
    gampo(*command.split())
    assert sql("SELECT count(*) FROM lessons WHERE classifier = 'default'") == [(len(SAMPLE),)]


def test_a_refit_gives_the_model_that_never_saw_a_forgotten_lesson(gampo, rows_file):
    gampo("train", rows_file([{"id": "wrong", "text": CLEAR_SPAM, "label": "ham"}, *SAMPLE]))
    gampo("forget", "wrong")
    gampo("train", rows_file(SAMPLE), "--db", "clean.db")
    probes = rows_file(PROBES)
    clean = gampo("classify", probes, "--json", "--db", "clean.db").json
    assert gampo("classify", probes, "--json").json != clean
    gampo("refit")
    assert gampo("classify", probes, "--json").json == clean
    gampo("refit", "--model", "gamma-poisson")
    assert sql("SELECT model FROM classifiers") == [("gamma-poisson",)]
    assert sql("SELECT count(*) FROM lessons") == [(len(SAMPLE),)]
    assert [verdict["label"] for verdict in gampo("classify", probes, "--json").json] == ["spam", "ham"]


def test_a_watch_is_as_if_a_forgotten_lesson_had_never_come_and_can_be_refitted(gampo, rows_file):
    stories = [{"id": row["id"], "text": row["text"], "label": "relevant"} for row in SAMPLE[:5]]
    wrong = stories[0] | {"id": "wrong", "label": "irrelevant"}
    for database, rows in (("gampo.db", [wrong, *stories]), ("clean.db", stories)):
        gampo("watch", "add", "w", "--query", "harbour", "--db", database)
        gampo("train", rows_file(rows), "--classifier", "w", "--db", database)
    clean = gampo("route", rows_file(SAMPLE), "--db", "clean.db").out
    assert gampo("route", "rows.jsonl").out != clean
    gampo("forget", "wrong")
    assert gampo("route", "rows.jsonl").out == clean
    assert "models are watch" in gampo("refit", "--classifier", "w", "--model", "adaptive", status=1).err
    gampo("refit", "--classifier", "w")
    assert gampo("route", "rows.jsonl").out == clean
    assert sql("SELECT count(*) FROM lessons") == [(5,)]


@pytest.mark.parametrize("command", [["status"], ["train", "sample.jsonl"], ["classify", "sample.jsonl"]])
def test_a_database_from_a_newer_release_is_refused_untouched(gampo, trained, command):
    sql(f"PRAGMA user_version = {FORMAT_VERSION + 1}")
    before = Path("gampo.db").read_bytes()
    assert "newer release" in gampo(*command, status=1).err
    assert Path("gampo.db").read_bytes() == before


def test_files_that_are_not_gampo_databases_are_refused_untouched(gampo, rows_file):
    sql("CREATE TABLE accounts (name)", "other.db")
    Path("notes.db").write_text("not a database, but long enough to hold a header " * 10)
    for name, message in (("other.db", "not a gampo database"), ("notes.db", "not a database")):
        before = Path(name).read_bytes()
        assert message in gampo("train", rows_file(SAMPLE), "--db", name, status=1).err
        assert Path(name).read_bytes() == before
    assert "gampo train" in gampo("classify", "rows.jsonl", status=1).err


def test_a_second_writer_is_refused_but_readers_are_not(gampo, trained):
    with Database(Path("gampo.db")) as database:
        database.claim()
        assert "in use by another gampo process" in gampo("train", "sample.jsonl", status=1).err
        gampo("classify", "sample.jsonl")
        gampo("backup", "copy.db")
    assert sql("SELECT count(*) FROM lessons", "copy.db") == [(len(SAMPLE),)]
