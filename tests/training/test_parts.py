from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

torch = pytest.importorskip("torch")

from rsgeo.models.catalogue import load_model
from rsgeo.nets.factory import Network, adapt_network, inherit_backbone, load_network
from rsgeo.training.augment import Turn
from rsgeo.training.count.losses import LOSSES, BalancedMse
from rsgeo.training.count.objective import CountObjective, gaussians
from rsgeo.training.count.recipe import adapted_card, new_card
from rsgeo.training.pack import ROAD, Chip, Pack
from rsgeo.training.roads.objective import RoadObjective
from rsgeo.training.roads.recipe import new_card as new_road_card
from tests.support import town_pixels


@given(st.integers(0, 10_000))
def test_points_turn_with_their_image(seed):
    image = np.zeros((120, 120, 3), np.uint8)
    image[56:62, 63:69] = 255
    chip = Chip(image, np.ones((120, 120), np.uint8))
    turn = Turn.at_random(chip, 160, 1.3, np.random.default_rng(seed))
    moments = cv2.moments(turn.image(image, cv2.BORDER_CONSTANT)[..., 0])
    centre = np.array([moments["m10"], moments["m01"]]) / moments["m00"] + 0.5
    assert turn.points(np.array([[66.0, 59.0]]))[0] == pytest.approx(centre, abs=0.15)


def test_each_object_adds_one_to_the_density():
    heat = gaussians(np.array([[50.2, 60.7], [52, 61], [900, 900]]), sigma=3)
    assert heat.sum() / (2 * np.pi * 3**2) == pytest.approx(2, rel=1e-3)


@pytest.mark.parametrize("loss", LOSSES)
def test_a_class_that_a_source_does_not_label_is_not_taught(loss):
    objective = CountObjective(new_card(["building", "ship"], "compact", {}, None), loss)
    chip = Chip(
        np.zeros((300, 300, 3), np.uint8),
        np.ones((300, 300), np.uint8),
        np.array([[150.0, 150, 0]]),
    )
    target = torch.from_numpy(objective.crop(chip, np.random.default_rng(0))[1][None])
    raw = torch.full((1, 2, 112, 112), 0.3, requires_grad=True)
    objective(raw, target).backward()
    assert raw.grad[0, 0].abs().sum() > 0
    assert raw.grad[0, 1].abs().sum() == 0


def test_unlabelled_pixels_teach_a_road_model_nothing():
    codes = torch.zeros(1, 8, 8, dtype=torch.uint8)
    codes[:, :4] = ROAD
    raw = torch.zeros(1, 1, 4, 4, requires_grad=True)
    RoadObjective(new_road_card("compact", {}))(
        raw, torch.stack([codes, codes * 0], dim=3)
    ).backward()
    assert (raw.grad[..., :2, :] < 0).all() and (raw.grad[..., 2:, :] == 0).all()


def test_balanced_mse_equals_its_pairwise_definition():
    torch.manual_seed(0)
    heat = torch.randint(0, 16, (1, 1, 6, 6)).div(15) * (torch.rand(1, 1, 6, 6) > 0.6)
    raw, variance2 = torch.rand(1, 1, 6, 6), 2 * 0.5**2
    logits = -((raw.view(-1, 1) - heat.view(1, -1)) ** 2) / variance2
    pairwise = torch.nn.functional.cross_entropy(logits, torch.arange(36)) - np.log(36)
    loss = BalancedMse(0.5)(raw, heat, torch.ones_like(heat))
    assert loss.item() == pytest.approx(100 * variance2 * pairwise.item(), rel=1e-4)


def test_balanced_mse_gains_nothing_from_ever_lower_guesses():
    heat = torch.tensor([0, 0, 0, 0.02, 1]).view(1, 1, 1, 5)
    loss = BalancedMse(0.5)
    low, lower = (loss(torch.where(heat < 1, -depth, 1.0), heat, heat * 0 + 1) for depth in (9, 99))
    assert lower.item() == pytest.approx(low.item(), abs=1)


@pytest.mark.parametrize(("fusion", "window"), [("msff", 7), ("add", 3), ("none", 15)])
def test_swincounter_and_its_ablations_give_heat_at_full_size(fusion, window):
    card = new_card(
        ["ship", "tree"], "swincounter", {"fusion": fusion, "attention_window": window}, None
    )
    network = Network(card)
    assert network(torch.zeros(1, 3, 96, 64, dtype=torch.uint8)).shape == (1, 2, 96, 64)
    assert len(network.body.msff) == 2 * (fusion == "msff")


@pytest.mark.parametrize("name", ["vehicles-fast", "count-swincounter"])
def test_a_class_keeps_what_it_learned_when_the_others_change(name):
    model = load_model(name)
    pixels = torch.from_numpy(town_pixels()[None, :, :96, :96].copy())
    adapted = adapt_network(model, adapted_card(model.card, ["cow", "ship"])).eval()
    before = load_network(model).raw(pixels)[:, model.card.classes.index("ship")]
    assert torch.allclose(adapted.raw(pixels)[:, 1], before, atol=1e-5)


def test_a_pack_of_format_1_opens_whole():
    with Pack(Path(__file__).with_name("pack_format_1.zip")) as pack:
        chips = [pack.chip(number) for number in range(len(pack.entries))]
    assert (pack.task, pack.gsd, pack.classes) == ("count", 0.5, ["building", "tree"])
    assert [chip.split for chip in chips] == ["train", "val"]
    for chip, entry in zip(chips, pack.entries, strict=True):
        assert chip.image.shape == (*chip.labels.shape, 3)
        assert len(chip.points) == sum(entry.objects) > 0


@pytest.mark.parametrize(
    ("patch_sizes", "fusion"), [([4, 8], "aff"), ([4, 8], "add"), ([8], "aff")]
)
def test_db_swint_gives_a_field_that_every_weight_has_a_say_in(patch_sizes, fusion):
    network = Network(new_road_card("dbswint", {"patch_sizes": patch_sizes, "fusion": fusion}))
    raw = network.raw(torch.randint(0, 255, (1, 3, 64, 128), dtype=torch.uint8))
    raw.square().mean().backward()
    assert raw.shape == (1, 1, 32, 64)
    assert all(weights.grad is not None for weights in network.parameters())


def test_a_student_starts_from_its_teachers_layers_only_if_the_teacher_has_them_all():
    teacher = load_model("scenes-stmsf")
    student = inherit_backbone(teacher, load_model("scenes-fast").card)
    name = "body.stages.2.blocks.3.mlp.fc1.weight"
    assert student.get_parameter(name).detach().numpy() == pytest.approx(teacher.weights()[name])
    assert inherit_backbone(teacher, new_road_card("compact", {})) is None
