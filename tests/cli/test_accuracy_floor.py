"""Catches a model that has broken. The demo's model-written sample is far too easy to rank models by."""

import json

import pytest

from tests.support.samples import SAMPLE


@pytest.mark.parametrize(
    ("model", "floor"), [("adaptive", 0.96), ("gamma-poisson", 0.9), ("multinomial", 0.93)]
)
def test_cross_validated_accuracy_stays_above_its_floor(gampo, rows_file, tmp_path, model, floor):
    gampo(
        "evaluate", rows_file(SAMPLE), "--protocol", "kfold", "--model", model, "--predictions", "out.jsonl"
    )
    verdicts = map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())
    right = sum(verdict["label"] == row["label"] for verdict, row in zip(verdicts, SAMPLE, strict=True))
    assert right / len(SAMPLE) >= floor
