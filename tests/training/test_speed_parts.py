"""What was rewritten for speed gives the answers of the plain way."""

import copy
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

torch = pytest.importorskip("torch")

from timm.models.swin_transformer import PatchMerging, SwinTransformerBlock

from rsgeo.models.catalogue import load_model
from rsgeo.models.file import RANGES_KEY, read_note, with_note
from rsgeo.nets.swin_layers import Merging, WindowBlock
from rsgeo.training import ranges
from rsgeo.training.augment import overgrown
from rsgeo.training.batches import Batches
from rsgeo.training.credits import Credits
from rsgeo.training.pack import CENTRE, Chip, Pack, write_pack
from rsgeo.training.roads.objective import RoadObjective
from tests.support import drawn, town_pixels


@settings(max_examples=30)
@given(st.integers(1, 17), st.integers(1, 17), st.sampled_from([3, 4, 7]), st.booleans())
def test_swins_layers_give_timms_answers(height, width, window, is_shifted):
    torch.manual_seed(0)
    shift = window // 2 * is_shifted
    block = SwinTransformerBlock(8, (56, 56), 2, None, window, shift, dynamic_mask=True)
    torch.nn.init.normal_(block.attn.relative_position_bias_table)
    merging, tokens = PatchMerging(8), torch.randn(2, height, width, 8)
    for is_training in (True, False):
        lean = WindowBlock(copy.deepcopy(block)).train(is_training)
        assert torch.allclose(lean(tokens), block(tokens), atol=1e-5)
    assert torch.allclose(Merging(merging)(tokens), merging(tokens), atol=1e-5)


def test_threads_change_no_batch():
    card, road = load_model("roads-fast").card, drawn([[(0, 0), (300, 300)]], (300, 300)) > 99
    image = town_pixels()[:, :300, :300].transpose(1, 2, 0).copy()
    write_pack(
        Path("a.zip"), card, [Chip(image, np.where(road, CENTRE, 1).astype(np.uint8))], Credits()
    )
    with Pack(Path("a.zip")) as pack, ThreadPoolExecutor(3) as pool:
        batches = Batches(pack, RoadObjective(card), 6, 0, {})
        assert all(map(torch.equal, batches.at(4), batches.at(4, pool=pool)))
        assert not torch.equal(batches.at(4)[0], batches.at(5)[0])


@settings(max_examples=20)
@given(st.integers(0, 10_000))
def test_crowns_cover_some_of_a_road_and_nothing_far_from_it(seed):
    road = drawn([[(0, 100), (224, 100)]], (224, 224)) > 99
    image = np.where(road[..., None], (150, 150, 150), (30, 90, 30)).astype(np.uint8)
    image[:, :, 2] += np.arange(224, dtype=np.uint8)[:, None] // 4
    changed = (overgrown(image.copy(), road, np.random.default_rng(seed)) != image).any(axis=2)
    assert 0 < changed[road].mean() < 0.9
    assert not changed[:80].any() and not changed[120:].any()


@pytest.mark.parametrize(("allowed", "has_ranges"), [(0.04, True), (1e-4, False)])
def test_a_model_gets_ranges_only_if_integers_keep_its_answers(monkeypatch, allowed, has_ranges):
    monkeypatch.setattr(ranges, "_MAX_ERROR", allowed)
    model = load_model("trees-fast")
    plain = replace(model, content=with_note(model.graph(), RANGES_KEY, ""))
    samples = [town_pixels()[:, at : at + 192, at : at + 192] for at in (100, 400, 700)]
    assert bool(read_note(ranges.calibrated(plain, samples).graph(), RANGES_KEY)) == has_ranges
