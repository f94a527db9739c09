#!/usr/bin/env bash
# Make one building model, from the published data sets to its finished card, on a CPU or a GPU.
#
# Usage: recipes/buildings/make.sh best|fast DATA DOWNLOADS WORK [STEPS]
#
# It writes WORK/buildings-NAME.onnx. Run it again with more STEPS, and training carries on.
# fast learns from WORK/buildings-best.onnx, or from the shipped one if that is not there.
set -euo pipefail
name=$1 data=$2 downloads=$3 work=$4
recipes=$(cd "$(dirname "$0")/.." && pwd)

sizes=(--gsd 0.3 --gsd florida=0.47 --gsd korea=0.25 --gsd patches=0.5)
weights=(--weight openaerialmap=2.2 --weight accra=0.7 --weight open_country=0.6 --weight patches=0.8)

PYTHONPATH=$recipes/.. python -m recipes.buildings.arrange "$data" "$downloads" "$work"
pack=$work/labelled.zip
[ -e "$pack" ] || rsgeo train buildings "$work/labelled" "${sizes[@]}" -o "$pack"

case $name in
best)
    settings=(--backbone convnext --steps "${5:-3749}" --batch-size 8 --learning-rate 0.0012)
    weights+=(--weight tokyo=1.2 --weight boxes=0.35)
    ;;
fast)
    teacher=$work/buildings-best.onnx
    [ -e "$teacher" ] || teacher=buildings-best
    [ -e "$work/taught.zip" ] || rsgeo train buildings "$pack" --teacher "$teacher" \
        --unlabelled "$work/unlabelled/california" --unlabelled "$work/unlabelled/massachusetts" \
        -o "$work/taught.zip"
    pack=$work/taught.zip
    settings=(--steps "${5:-7472}" --batch-size 12 --learning-rate 0.003)
    # The teacher gives the boxes their outlines, so they are drawn more often.
    weights+=(--weight tokyo=1.3 --weight boxes=0.6 --weight california=1.1 --weight massachusetts=0.7)
    ;;
esac

model=$work/buildings-$name.onnx
rsgeo train buildings "$pack" "${settings[@]}" "${weights[@]}" \
    --checkpoint "$work/$name.safetensors" -o "$model" --overwrite
python "$recipes/finish_card.py" "$model" "$work/labelled" "${sizes[@]}" --split test
