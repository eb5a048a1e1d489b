"""The manual's examples, run as written."""

import re
import shutil
from pathlib import Path

from raysearch.recipes import DETECTORS
from raysearch.recipes.tailoring import tailor
from raysearch.settings import Settings

DOCS = Path(__file__).parents[1] / "docs"


def example(page, language):
    return re.search(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)[1]


def test_the_python_example_on_pretrained_weights(private_ray, pictures, tmp_path, monkeypatch, capsys):
    shutil.copytree(pictures, tmp_path / "data")
    monkeypatch.chdir(tmp_path)
    exec(example("searching.md", "python"), {})
    assert capsys.readouterr().out.count(" fake\n") == 20


def test_the_settings_file(tmp_path):
    (tmp_path / "c.yaml").write_text(example("searching.md", "yaml"))
    settings = Settings.gather(tmp_path / "c.yaml")
    start, [stage] = tailor(DETECTORS.load(settings.detector), settings, has_masks=False)
    assert (start.hidden, stage.space["tuned_blocks"]) == (64, [0, 1, 2])
