"""The examples in docs/commands.md and docs/formats.md run, and the table of settings is that of the code."""

import re
import shlex
from pathlib import Path

import numpy as np
from io_support import Command, boxes_message, png, scene, stamp

from depth_body_detector.cli.benchmark import BenchmarkSettings
from depth_body_detector.evaluation.options import METRICS, EvaluationSettings
from depth_body_detector.io.bags.writer import write_bag
from depth_body_detector.io.options import BatchSettings, ReadingSettings
from depth_body_detector.io.results import read_results
from depth_body_detector.settings import Settings

DOCS = Path(__file__).parents[1] / "docs"
GROUPS = {
    ReadingSettings: "all",
    Settings: "all",
    BatchSettings: "`detect`, `evaluate`",
    EvaluationSettings: "`evaluate`",
    BenchmarkSettings: "`benchmark`",
}


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)


def settings_table():
    rows = ["| Flag | Commands | Default | Meaning |", "|---|---|---|---|"]
    for group, commands in GROUPS.items():
        for name, declared in group.declarations().items():
            default = {"": "none", "False": "off"}.get(str(declared.default), declared.default)
            rows.append(f"| `--{name.replace('_', '-')}` | {commands} | {default} | {declared.description} |")
    return "\n".join(rows)


def test_the_tables_are_those_of_the_code():
    page = (DOCS / "commands.md").read_text()
    assert settings_table() in page, f"the table of settings must be:\n{settings_table()}"
    assert all(f"`{name}`" in page for name in METRICS)


def test_the_commands_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    depth, camera, people = scene()
    for name in ("run", "other_run"):
        with write_bag(Path(name)) as bag:
            for index in range(3):
                bag.add_frame(stamp(index), depth, camera)
                bag.add("/ground_truth", boxes_message(stamp(index), people), stamp(index))
    Path("frames").mkdir()
    Path("frames/0.png").write_bytes(png(depth))
    Path("camera_info.yaml").write_text(blocks("formats.md", "yaml")[0])
    command, lines = Command(capsys), "".join(blocks("commands.md", "sh")).splitlines()
    assert len(lines) > 8
    for line in lines:
        assert command(*shlex.split(line)[1:]) == 0, command.err


def test_the_examples_of_formats_are_valid(tmp_path, capsys):
    (tmp_path / "a.jsonl").write_text(blocks("formats.md", "json")[0])
    found, nobody, blind = (result.people for result in read_results(tmp_path / "a.jsonl"))
    assert (len(found), len(nobody), blind) == (1, 0, None)
    exec(blocks("formats.md", "python")[0], {})
    np.testing.assert_allclose([float(word) for word in capsys.readouterr().out.split()[:3]], [51 / 101, 0.5, 0.5])
