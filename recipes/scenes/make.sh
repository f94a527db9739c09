#!/usr/bin/env bash
# Make scenes-fast, from the published data sets to its finished card, on a CPU or a GPU.
#
# Usage: recipes/scenes/make.sh DATA DOWNLOADS WORK [STEPS]
#
# It writes WORK/scenes-fast.onnx. Run it again with more STEPS, and training carries on.
set -euo pipefail
data=$1 downloads=$2 work=$3
recipes=$(cd "$(dirname "$0")/.." && pwd)

PYTHONPATH=$recipes/.. python -m recipes.scenes.arrange "$data" "$downloads" "$work"
lists=("$work"/{resisc45,cells,wide_cells,cells_at_10m,cells_at_30m,eurosat}.csv)
pack=$work/scenes.zip
[ -e "$pack" ] || rsgeo train classify "${lists[@]}" -o "$pack"

# It carries on from the weights of 0.3.0, which learned RESISC45 from STMSF's answers.
start=$work/scenes-fast-0.3.0.onnx
git -C "$recipes" show 130255c:weights/scenes-fast.onnx >"$start"
model=$work/scenes-fast.onnx
rsgeo train classify "$pack" --model "$start" --steps "${4:-810}" --learning-rate 0.0008 \
    --weight cells=1.2 --weight eurosat=0.5 --checkpoint "$work/fast.safetensors" -o "$model" --overwrite
python "$recipes/finish_card.py" "$model" "${lists[@]}" --split test
