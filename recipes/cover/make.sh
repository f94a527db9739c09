#!/usr/bin/env bash
# Make the land-cover model, from the published data sets to its finished card, on a CPU or a GPU.
#
# Usage: recipes/cover/make.sh DATA DOWNLOADS WORK [STEPS]
#
# It writes WORK/cover-best.onnx. Run it again with more STEPS, and training carries on.
set -euo pipefail
data=$1 downloads=$2 work=$3
recipes=$(cd "$(dirname "$0")/.." && pwd)

PYTHONPATH=$recipes/.. python -m recipes.cover.arrange "$data" "$downloads" "$work/labelled"
pack=$work/labelled.zip
[ -e "$pack" ] || rsgeo train cover "$work/labelled" --gsd 0.5 -o "$pack"

model=$work/cover-best.onnx
rsgeo train cover "$pack" --backbone convnext --steps "${4:-2362}" --batch-size 8 --learning-rate 0.0012 \
    --weight tokyo=1.4 --weight patches=2.2 --weight water=0.9 --weight infrared=0.5 --weight merced=0.25 --weight roofs=0.45 \
    --checkpoint "$work/best.safetensors" -o "$model" --overwrite
python "$recipes/finish_card.py" "$model" "$work/labelled" --gsd 0.5 --split test
