#!/usr/bin/env bash
# Make the building model, from the published data sets to its finished card, on a CPU or a GPU.
#
# Usage: recipes/buildings/make.sh DATA DOWNLOADS WORK [STEPS]
#
# It writes WORK/buildings-best.onnx. Run it again with more STEPS, and training carries on.
set -euo pipefail
data=$1 downloads=$2 work=$3
recipes=$(cd "$(dirname "$0")/.." && pwd)

sizes=(--gsd 0.3 --gsd florida=0.47 --gsd korea=0.25 --gsd patches=0.5)
weights=(--weight tokyo=1.2 --weight boxes=0.35 --weight openaerialmap=2.2 --weight accra=0.7
    --weight open_country=0.6 --weight patches=0.8)

PYTHONPATH=$recipes/.. python -m recipes.buildings.arrange "$data" "$downloads" "$work"
pack=$work/labelled.zip
[ -e "$pack" ] || rsgeo train buildings "$work/labelled" "${sizes[@]}" -o "$pack"

model=$work/buildings-best.onnx
rsgeo train buildings "$pack" --backbone convnext --steps "${4:-3749}" --batch-size 8 --learning-rate 0.0012 \
    "${weights[@]}" --checkpoint "$work/best.safetensors" -o "$model" --overwrite
python "$recipes/finish_card.py" "$model" "$work/labelled" "${sizes[@]}" --split test
