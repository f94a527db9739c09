#!/usr/bin/env bash
# Make one land-cover model, from the published data sets to its finished card, on a CPU or a GPU.
#
# Usage: recipes/cover/make.sh best|fast DATA DOWNLOADS WORK [STEPS]
#
# It writes WORK/cover-NAME.onnx. Run it again with more STEPS, and training carries on.
# fast learns from WORK/cover-best.onnx, or from the shipped one if that is not there.
set -euo pipefail
name=$1 data=$2 downloads=$3 work=$4
recipes=$(cd "$(dirname "$0")/.." && pwd)

weights=(--weight tokyo=1.4 --weight patches=2.2 --weight merced=0.25)

PYTHONPATH=$recipes/.. python -m recipes.cover.arrange "$data" "$downloads" "$work"
pack=$work/labelled.zip
[ -e "$pack" ] || rsgeo train cover "$work/labelled" --gsd 0.5 -o "$pack"

case $name in
best)
    settings=(--backbone convnext --steps "${5:-4889}" --batch-size 8 --learning-rate 0.0012)
    weights+=(--weight water=0.9 --weight infrared=0.5 --weight roofs=0.45)
    ;;
fast)
    teacher=$work/cover-best.onnx
    [ -e "$teacher" ] || teacher=cover-best
    [ -e "$work/taught.zip" ] || rsgeo train cover "$pack" --teacher "$teacher" \
        --unlabelled "$work/unlabelled/massachusetts" -o "$work/taught.zip"
    pack=$work/taught.zip
    settings=(--steps "${5:-1859}" --batch-size 12 --learning-rate 0.003)
    # The teacher fills in the places that have few labels, so they are drawn more often.
    weights+=(--weight water=0.7 --weight infrared=0.9 --weight roofs=0.9 --weight massachusetts=0.7)
    ;;
esac

model=$work/cover-$name.onnx
rsgeo train cover "$pack" "${settings[@]}" "${weights[@]}" \
    --checkpoint "$work/$name.safetensors" -o "$model" --overwrite
python "$recipes/finish_card.py" "$model" "$work/labelled" --gsd 0.5 --split test
