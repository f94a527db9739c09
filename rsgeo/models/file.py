"""The model file: one ONNX graph, with its card in the metadata."""

import hashlib
import json
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from google.protobuf.message import DecodeError, Message

from rsgeo.arrays import Array
from rsgeo.errors import ModelError
from rsgeo.files import staged, stamp
from rsgeo.models.card import FORMAT_VERSION, Card

if TYPE_CHECKING:
    import onnx

CARD_KEY = "rsgeo.card"
RANGES_KEY = "rsgeo.ranges"
INPUT_NAME = "pixels"
OUTPUT_NAME = "field"
SCALE_SUFFIX = ".int8_scale"
MAX_BYTES = 2**30
CACHED_MODELS = 8


@dataclass(frozen=True, eq=False)
class Model:
    card: Card
    path: Path
    content: bytes

    @cached_property
    def sha256(self) -> str:
        return hashlib.sha256(self.content).hexdigest()

    def graph(self) -> "onnx.ModelProto":
        graph: onnx.ModelProto = _schema().ModelProto.FromString(self.content)
        return graph

    def weights(self) -> dict[str, Array]:
        """The tensors, by their PyTorch names."""
        import onnx

        stored = {t.name: onnx.numpy_helper.to_array(t) for t in self.graph().graph.initializer}
        return {
            name: values * stored[name + SCALE_SUFFIX] if name + SCALE_SUFFIX in stored else values
            for name, values in stored.items()
        }


def read_model(path: Path) -> Model:
    """The same object for as long as the file is unchanged, so that loops read it once."""
    return _read_model(path, path.absolute(), stamp(path))


@lru_cache(CACHED_MODELS)
def _read_model(path: Path, _absolute: Path, _stamp: object) -> Model:
    no_model = f"{path} is not an rsgeo model"
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ModelError(f"{no_model}: it is larger than 1 GiB.")
        content = path.read_bytes()
        graph = _schema().ModelProto.FromString(content)
    except OSError as error:
        raise ModelError(f"Can't read the model {path}: {error.strerror}.") from error
    except DecodeError as error:
        raise ModelError(f"{no_model}: it is no ONNX file, or a damaged one.") from error
    text = read_note(graph, CARD_KEY)
    if text is None:
        raise ModelError(f"{no_model}: it has no model card. Only rsgeo's training writes one.")
    if _refers_to_other_files(graph):
        raise ModelError(f"{no_model}: it keeps weights in other files.")
    try:
        fields = json.loads(text)
        if fields["format_version"] > FORMAT_VERSION:
            raise ModelError(
                f"{path} has model format {fields['format_version']}, and this rsgeo reads up to "
                f"{FORMAT_VERSION}. Upgrade rsgeo."
            )
        return Model(Card(**fields), path, content)
    except (ValueError, TypeError, KeyError) as error:
        raise ModelError(f"{no_model}: its card is damaged ({error}).") from error


def write_model(graph: "onnx.ModelProto", card: Card, path: Path) -> None:
    with staged(path) as draft:
        draft.write_bytes(with_note(graph, CARD_KEY, card.to_json()))


def read_note(graph: "onnx.ModelProto", key: str) -> str | None:
    return next((entry.value for entry in graph.metadata_props if entry.key == key), None)


def with_note(graph: "onnx.ModelProto", key: str, text: str) -> bytes:
    """The file's content, with this entry in its metadata."""
    entries = (entry for entry in graph.metadata_props if entry.key == key)
    (next(entries, None) or graph.metadata_props.add(key=key)).value = text
    return bytes(graph.SerializeToString())


@cache
def _schema() -> ModuleType:
    """ONNX's protobuf classes alone. The whole package takes a third of a small run to import."""
    package = find_spec("onnx")
    spec = package and PathFinder.find_spec("onnx_ml_pb2", package.submodule_search_locations)
    if not spec or not spec.loader:
        raise ModelError("The onnx package is missing or damaged. Install rsgeo again.")
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _refers_to_other_files(message: Message) -> bool:
    if isinstance(message, tensor := _schema().TensorProto):
        return bool(message.data_location == tensor.EXTERNAL)
    return any(
        _refers_to_other_files(child)
        for descriptor, value in message.ListFields()
        if descriptor.message_type
        for child in ([value] if isinstance(value, Message) else value)
    )
