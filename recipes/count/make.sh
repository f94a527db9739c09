#!/usr/bin/env bash
# Make the tree model, from the published data sets to its finished card, on a CPU or a GPU.
#
# Usage: recipes/count/make.sh DATA DOWNLOADS WORK [STEPS]
#
# It writes WORK/trees-fast.onnx. Run it again with more STEPS, and training carries on.
set -euo pipefail
data=$1 downloads=$2 work=$3
recipes=$(cd "$(dirname "$0")/.." && pwd)

labels=(--class tree --gsd treeless=0.3 --gsd tokyo=0.5 --gsd patches=0.5)
weights=(--weight neon=1.7 --weight tokyo=0.3 --weight treeless=0.3 --weight oil_palms=0.5 --weight patches=0.5)

PYTHONPATH=$recipes/.. python -m recipes.count.arrange "$data" "$downloads" "$work"
pack=$work/trees.zip
[ -e "$pack" ] || rsgeo train count "$work/trees" "${labels[@]}" --pixel-size 0.5 -o "$pack"

model=$work/trees-fast.onnx
rsgeo train count "$pack" --steps "${4:-6534}" --learning-rate 0.003 "${weights[@]}" \
    --checkpoint "$work/trees.safetensors" -o "$model" --overwrite
python "$recipes/finish_card.py" "$model" "$work/trees" "${labels[@]}" --split test
