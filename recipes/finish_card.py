"""Write a shipped model's credits, terms and measured scores into its card.

Usage: python recipes/finish_card.py weights/NAME.onnx EVAL_ARGUMENTS...

The arguments after the model go to `rsgeo eval`. Credits come from credits.toml.
"""

import json
import subprocess
import sys
import tempfile
import tomllib
from dataclasses import replace
from pathlib import Path

from rsgeo.models.file import read_model, write_model

TITLES = {
    "line_f1": "line F1",
    "apls": "APLS",
    "pixel_iou": "pixel IoU",
    "relative_mae": "MAE over mean count",
    "point_f1": "point F1",
    "polygon_f1": "polygon F1",
    "count_error": "count's error",
    "score_auc": "AUC of score",
    "mean_iou": "mean IoU",
    "accuracy": "accuracy",
    "land_use_accuracy": "land-use accuracy",
    "macro_f1": "macro F1",
    "calibration_error": "calibration error",
}


def main(path: Path, arguments: list[str]) -> None:
    model = read_model(path)
    command = [sys.executable, "-m", "rsgeo", "eval", model.card.task, *arguments]
    with tempfile.TemporaryDirectory() as folder:
        plot = (
            ["--plot", f"{folder}/plot.png"]
            if model.card.task not in ("roads", "buildings")
            else []
        )
        command += [*plot, "--model", str(path), "--json", "-q"]
        measured = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    print(json.dumps(measured["scores"], indent=1))
    scores = {
        where: {title: round(figures[key], 3) for key, title in TITLES.items() if key in figures}
        for where, figures in measured["scores"].items()
    }
    credits = tomllib.loads(Path(__file__).with_name("credits.toml").read_text("utf-8"))
    entry = credits["models"][path.stem]
    card = replace(
        model.card,
        name=path.stem,
        data=[credits["sources"][source] for source in entry["sources"]],
        terms=entry["terms"],
        non_commercial=entry["non_commercial"],
        scores=scores,
        gsd_range=entry.get("gsd_range", model.card.gsd_range),
    )
    write_model(model.graph(), card, path)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
