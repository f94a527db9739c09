import json
from pathlib import Path

import onnx
import pytest

from rsgeo.errors import ModelError
from rsgeo.models.catalogue import load_model, shipped_models
from rsgeo.models.file import CARD_KEY, read_note


def altered(**changes):
    graph = load_model("roads-fast").graph()
    card = json.loads(read_note(graph, CARD_KEY)) | changes
    onnx.helper.set_model_props(graph, {CARD_KEY: json.dumps(card)})
    return graph


def refusal(content):
    Path("m.onnx").write_bytes(
        content if isinstance(content, bytes) else content.SerializeToString()
    )
    with pytest.raises(ModelError) as caught:
        load_model("m.onnx", "roads")
    return str(caught.value)


def test_files_that_are_no_model_are_refused():
    whole = load_model("roads-fast").content
    for content in (b"", b"some text", whole[: len(whole) // 2], altered(window=-1)):
        assert "is not an rsgeo model" in refusal(content)


def test_a_later_format_and_another_task_say_so():
    assert "Upgrade rsgeo" in refusal(altered(format_version=99, novelty=1))
    assert "not for roads" in refusal(altered(task="count"))


def test_a_model_reads_no_other_file():
    graph = altered()
    graph.graph.initializer[0].data_location = onnx.TensorProto.EXTERNAL
    assert "other files" in refusal(graph)


@pytest.mark.parametrize("name", shipped_models())
def test_a_shipped_card_is_complete_and_names_no_folder(name):
    model = load_model(name)
    card = model.card
    assert card.name == name
    assert card.data and card.terms and card.commands
    assert any(" test" in where for where in card.scores)
    assert b"site-packages" not in model.content
    assert not any(word.startswith("/") for command in card.commands for word in command.split())
