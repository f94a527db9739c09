#!/usr/bin/env bash
# Make one counting model, from the published data sets to its finished card, on a CPU or a GPU.
#
# Usage: recipes/count/make.sh trees|vehicles DATA DOWNLOADS WORK [STEPS]
#
# It writes WORK/NAME-fast.onnx. Run it again with more STEPS, and training carries on.
set -euo pipefail
name=$1 data=$2 downloads=$3 work=$4
recipes=$(cd "$(dirname "$0")/.." && pwd)

case $name in
trees)
    labels=(--class tree --gsd treeless=0.3 --gsd tokyo=0.5 --gsd patches=0.5) pixel_size=0.5
    settings=(--steps "${5:-6534}" --learning-rate 0.003 --weight neon=1.7 --weight tokyo=0.3
        --weight treeless=0.3 --weight oil_palms=0.5 --weight patches=0.5)
    ;;
vehicles)
    labels=(--class small-vehicle --class large-vehicle --class ship --gsd 0.3) pixel_size=0.25
    # It carries on from the weights of 0.3.0, which beat a new network that had 1.4 core-hours.
    mkdir -p "$work"
    git -C "$recipes" show 130255c:weights/vehicles-fast.onnx >"$work/vehicles-fast-0.3.0.onnx"
    settings=(--model "$work/vehicles-fast-0.3.0.onnx" --labels-complete --steps "${5:-3677}"
        --batch-size 12 --learning-rate 0.002 --weight dota=2.5 --weight large_ships=0.6
        --weight dota_without_car_labels=0.7)
    ;;
esac

PYTHONPATH=$recipes/.. python -m recipes.count.arrange "$data" "$downloads" "$work"
pack=$work/$name.zip
[ -e "$pack" ] || rsgeo train count "$work/$name" "${labels[@]}" --pixel-size "$pixel_size" -o "$pack"

model=$work/$name-fast.onnx
rsgeo train count "$pack" "${settings[@]}" --checkpoint "$work/$name.safetensors" -o "$model" --overwrite
python "$recipes/finish_card.py" "$model" "$work/$name" "${labels[@]}" --split test
