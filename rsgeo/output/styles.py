"""QGIS styles, as QML."""

from collections.abc import Iterable, Mapping, Sequence
from xml.etree.ElementTree import Element, SubElement, tostring

from rsgeo.output.drawing import BLACK, RED, WHITE, YELLOW, Colour

STATUS_COLOURS = {"known": (0, 220, 255), "new": YELLOW}
MISSING_COLOUR = (255, 60, 200)
_SCORE_RANGES = ((0.0, 0.6, RED), (0.6, 0.8, (255, 140, 0)), (0.8, 1.0, YELLOW))
_HEAT = ((0.0, (0, 0, 4), 0), (0.1, (87, 16, 110), 110), (0.4, (188, 55, 84), 200),
         (0.7, (249, 142, 9), 230), (1.0, (252, 255, 164), 255))  # fmt: skip
_SYMBOL_LAYERS = {"line": "SimpleLine", "marker": "SimpleMarker", "fill": "SimpleFill"}


def roads_by_score() -> str:
    renderer = Element("renderer-v2", type="graduatedSymbol", attr="score")
    ranges = SubElement(renderer, "ranges")
    for number, (low, high, _) in enumerate(_SCORE_RANGES):
        limits = {"lower": str(low), "upper": str(high), "label": f"score {low:g} to {high:g}"}
        SubElement(ranges, "range", limits, symbol=str(number), render="true")
    return _vector_style(renderer, "line", (_line(colour) for *_, colour in _SCORE_RANGES))


def roads_by_status() -> str:
    return _categories("status", "line", {name: _line(ink) for name, ink in STATUS_COLOURS.items()})


def missing_roads() -> str:
    return _single("line", _line(MISSING_COLOUR) | {"line_style": "dash"})


def nodes() -> str:
    return _single("marker", _dot(WHITE) | {"size": "1.2"})


def zones() -> str:
    return _single("fill", {"style": "no", "outline_color": _rgba(RED), "outline_width": "0.5"})


def objects(colours: Mapping[str, Colour]) -> str:
    return _categories("class", "marker", {name: _dot(ink) for name, ink in colours.items()})


def scenes(colours: Mapping[str, Colour]) -> str:
    edge = {"outline_color": _rgba(WHITE, 60), "outline_width": "0.1"}
    fills = {name: {"color": _rgba(ink, 165)} | edge for name, ink in colours.items()}
    return _categories("land_use", "fill", fills)


def heat_map(band: int, hottest: float) -> str:
    """Clear where the value is 0, so that the imagery shows through."""
    root = Element("qgis", version="3.22.0")
    limits = {"classificationMin": "0", "classificationMax": f"{hottest:g}", "band": str(band)}
    renderer = SubElement(SubElement(root, "pipe"), "rasterrenderer", limits, opacity="1")
    renderer.attrib |= {"type": "singlebandpseudocolor", "alphaBand": "-1"}
    ramp = SubElement(SubElement(renderer, "rastershader"), "colorrampshader")
    ramp.attrib = {
        "colorRampType": "INTERPOLATED",
        "minimumValue": "0",
        "maximumValue": f"{hottest:g}",
    }
    for share, colour, alpha in _HEAT:
        value, ink = f"{share * hottest:.3g}", f"#{bytes(colour).hex()}"
        SubElement(ramp, "item", value=value, label=value, color=ink, alpha=str(alpha))
    return tostring(root, "unicode")


def _categories(field: str, kind: str, symbols: Mapping[str, dict[str, str]]) -> str:
    renderer = Element("renderer-v2", type="categorizedSymbol", attr=field)
    categories = SubElement(renderer, "categories")
    for number, name in enumerate(symbols):
        SubElement(
            categories, "category", value=name, label=name, symbol=str(number), render="true"
        )
    return _vector_style(renderer, kind, symbols.values())


def _single(kind: str, symbol: dict[str, str]) -> str:
    return _vector_style(Element("renderer-v2", type="singleSymbol"), kind, [symbol])


def _vector_style(renderer: Element, kind: str, symbols: Iterable[dict[str, str]]) -> str:
    root = Element("qgis", version="3.22.0", styleCategories="Symbology")
    root.append(renderer)
    holder = SubElement(renderer, "symbols")
    for number, settings in enumerate(symbols):
        symbol = SubElement(holder, "symbol", type=kind, name=str(number), alpha="1")
        layer = SubElement(symbol, "layer", {"class": _SYMBOL_LAYERS[kind], "enabled": "1"})
        options = SubElement(layer, "Option", type="Map")
        for name, value in settings.items():
            SubElement(options, "Option", type="QString", name=name, value=value)
    return tostring(root, "unicode")


def _line(colour: Colour) -> dict[str, str]:
    return {"line_color": _rgba(colour), "line_width": "0.7", "capstyle": "round"}


def _dot(colour: Colour) -> dict[str, str]:
    return {"name": "circle", "size": "1.8", "color": _rgba(colour), "outline_color": _rgba(BLACK)}


def _rgba(colour: Sequence[int], alpha: int = 255) -> str:
    return ",".join(map(str, (*colour, alpha)))
