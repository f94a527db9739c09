"""What rsgeo is measured against: GeoDeep's models, plain loops, and the work that must be done."""

import itertools
import json
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import rasterio
from rasterio.windows import Window

from rsgeo.engine.devices import core_count
from rsgeo.engine.memory import reuse_freed_memory
from rsgeo.models.catalogue import load_model

_DECODED_SIDE = 1024


def write_usual_model(path):
    """A ResNet-34 U-Net for GeoDeep. It finds nothing, which spares GeoDeep its polygons."""
    import timm
    import torch
    from torch import nn

    def convolution(inputs, outputs):
        return [nn.Conv2d(inputs, outputs, 3, padding=1), nn.BatchNorm2d(outputs), nn.ReLU()]

    class UNet(nn.Module):
        def __init__(self):
            super().__init__()
            self.encoder = timm.create_model("resnet34", features_only=True)
            widths = zip((768, 384, 192, 128, 32), (256, 128, 64, 32, 16), strict=True)
            self.decoder = nn.ModuleList(
                nn.Sequential(*convolution(wide, narrow), *convolution(narrow, narrow))
                for wide, narrow in widths
            )
            self.head = nn.Conv2d(16, 2, 3, padding=1)
            self.head.bias.data = torch.tensor([50.0, -50.0])

        def forward(self, image):
            *skips, features = self.encoder(image)
            for stage in self.decoder:
                features = nn.functional.interpolate(features, scale_factor=2.0)
                features = stage(torch.cat([features, skips.pop()], 1) if skips else features)
            return self.head(features).softmax(1)

    _export_for_geodeep(UNet(), 512, path)


def write_same_model(path, name):
    """rsgeo's network, with the input and the two classes that GeoDeep expects."""
    import torch

    from rsgeo.nets.factory import load_network

    model = load_model(name)

    class Adapted(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.network = load_network(model)

        def forward(self, image):
            road = self.network(image * 255)
            return torch.nn.functional.interpolate(torch.cat([1 - road, road], 1), scale_factor=2.0)

    _export_for_geodeep(Adapted(), model.card.window, path)


def _export_for_geodeep(network, side, path):
    import onnx
    import torch

    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(network.eval(), (torch.zeros(1, 3, side, side),), path, dynamo=False)
    graph = onnx.load(path)
    facts = {"model_type": "Segmentor", "resolution": 100, "class_names": {0: "other", 1: "road"}}
    onnx.helper.set_model_props(graph, {key: json.dumps(fact) for key, fact in facts.items()})
    onnx.save(graph, path)


def decoding_seconds(path):
    """Each pixel of the file once, on all cores."""

    def decode(top):
        with rasterio.open(path) as raster:
            for left in range(0, raster.width, _DECODED_SIDE):
                raster.read(window=Window(left, top, _DECODED_SIDE, _DECODED_SIDE))

    with rasterio.open(path) as raster, ThreadPoolExecutor(core_count()) as pool:
        started = time.perf_counter()
        list(pool.map(decode, range(0, raster.height, _DECODED_SIDE)))
    return time.perf_counter() - started


def bare_network_seconds(name, pixels, quantized):
    """Each pixel once, with no overlap, on all cores; scaled up from a few seconds' worth."""
    from rsgeo.engine.onnx_runtime import OnnxRuntime

    model = load_model(name)
    runtime, side = OnnxRuntime(model, quantized=quantized), model.card.window
    window = np.random.default_rng(0).integers(0, 255, (1, 3, side, side), np.uint8)
    count = core_count() * max(2, round(15e6 / side**2))
    with ThreadPoolExecutor(core_count()) as pool:
        list(pool.map(runtime, [window] * core_count()))
        started = time.perf_counter()
        list(pool.map(lambda each: runtime(each).shape, [window] * count))
    return (time.perf_counter() - started) * pixels / (count * side**2)


def window_loop_seconds(name, path, device):
    """The model's windows one by one through PyTorch in float32, into an array.

    Importing PyTorch, loading the model and making features are not counted.
    """
    import torch

    from rsgeo.nets.factory import load_network

    model = load_model(name)
    card, network = model.card, load_network(model).to(device)
    side, step, stride = card.window, card.window - card.overlap, card.stride
    started = time.perf_counter()
    with rasterio.open(path) as raster, torch.inference_mode():
        field = np.zeros((card.channels, *[(raster.width + side) // stride] * 2), np.float32)
        for top, left in itertools.product(range(0, raster.width - card.overlap, step), repeat=2):
            pixels = raster.read(window=Window(left, top, side, side))
            pixels = np.pad(pixels, [(0, 0), *((0, side - n) for n in pixels.shape[1:])])
            output = network(torch.from_numpy(pixels)[None].to(device))[0].cpu().numpy()
            rows, columns = (slice(at // stride, (at + side) // stride) for at in (top, left))
            field[:, rows, columns] += output
    return time.perf_counter() - started


def bare_step_seconds(name, shape, device):
    """A forward and a backward pass, in the precision that `rsgeo train` uses."""
    import torch

    from rsgeo.nets.factory import load_network
    from rsgeo.training.precision import mixed_precision

    reuse_freed_memory()  # as the command does
    network = load_network(load_model(name)).to(device, memory_format=torch.channels_last).train()
    for part in network.body.frozen_on_cpu if device == "cpu" else ():
        network.body.get_submodule(part).requires_grad_(False)
    count, side = shape
    pixels = torch.randint(255, (count, side, side, 3), dtype=torch.uint8).permute(0, 3, 1, 2)
    times = []
    for _ in range(25):
        started = time.perf_counter()
        network.zero_grad()
        with mixed_precision(torch.device(device)):
            raw = network.raw(pixels.to(device))
        (loss := raw.mean()).backward()
        loss.item()
        times.append(time.perf_counter() - started)
    return float(np.mean(times[5:]))
