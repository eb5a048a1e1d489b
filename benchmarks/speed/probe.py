"""Times the `probe` search as whole processes, ours beside the expert's, on the same split.

python benchmarks/speed/probe.py DATA [--trials 200] [--repeats 3]
"""

import csv
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import typer

from raysearch.cache import Cache
from raysearch.data import read_dataset
from raysearch.searching.splitting import split_data
from raysearch.settings import Settings

PYTHON_INTERFACE = """
import json, sys, raysearch
manifest, trials, seed, cache, out = sys.argv[1:]
run = raysearch.search(manifest, "probe", trials=trials, seed=seed, cache=cache, out=out)
print(json.dumps(run.summary))
"""


def write_manifest(data: Path, folder: Path) -> Path:
    dataset = read_dataset(data)
    split_data(dataset, Settings(detector="probe"), Cache(folder / "digests"))
    with (folder / "manifest.csv").open("w", newline="") as file:
        rows = [(sample.path, sample.label, sample.split) for sample in dataset.samples]
        csv.writer(file).writerows([("path", "label", "split"), *rows])
    return folder / "manifest.csv"


def timed(*arguments: object) -> tuple[float, dict]:
    began = time.perf_counter()
    done = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True)
    seconds = time.perf_counter() - began
    if done.returncode:
        sys.exit(done.stderr)
    return seconds, json.loads(done.stdout[done.stdout.index("{") :])


def main(data: Path, trials: int = 200, repeats: int = 3) -> None:
    results = defaultdict(list)
    for seed in range(repeats):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            manifest = write_manifest(data, folder)
            search = ["-m", "raysearch", "search", manifest, "--detector=probe", "--format=json"]
            search += [f"--trials={trials}", f"--seed={seed}", f"--cache={folder}/cache"]
            for entrant, arguments in {
                "expert": [Path(__file__).with_name("expert.py"), manifest, trials, seed],
                "command line, cold cache": [*search, f"--out={folder}/cold"],
                "command line, warm cache": [*search, f"--out={folder}/warm"],
                "Python, cold cache": [
                    "-c",
                    PYTHON_INTERFACE,
                    manifest,
                    trials,
                    seed,
                    folder / "own",
                    folder / "py",
                ],
            }.items():
                results[entrant].append(timed(*arguments))
                seconds, summary = results[entrant][-1]
                print(entrant, f"{seconds:.1f} s", summary.get("seconds", ""), file=sys.stderr)

    print("| | Seconds, median (range) | Validation loss, median | Files extracted |\n|---|---|---|---|")
    for entrant, runs in results.items():
        times = [seconds for seconds, _ in runs]
        loss = statistics.median(summary["best"]["objective"] for _, summary in runs)
        spread = f"{statistics.median(times):.1f} ({min(times):.1f} to {max(times):.1f})"
        print(f"| {entrant} | {spread} | {loss:.4f} | {runs[0][1].get('files_extracted', 'all')} |")


if __name__ == "__main__":
    typer.run(main)
