"""Draws flame graphs, and reads them back."""

import re
from typing import NamedTuple
from xml.etree import ElementTree

from programs import perfctl

SVG = "{http://www.w3.org/2000/svg}"


class Frame(NamedTuple):
    name: str
    percent: float
    details: str
    label: str
    x: float
    y: float
    width: float
    height: float
    fill: str


def draw(folder, stacks, *options, name="input"):
    """Returns the path of the picture of some collapsed stacks."""
    source = folder / f"{name}.folded"
    source.write_bytes(stacks if isinstance(stacks, bytes) else stacks.encode())
    perfctl("flame", source, "--flamegraph", source.with_suffix(".svg"), *options, cwd=folder)
    return source.with_suffix(".svg")


def element(path, identifier):
    return ElementTree.parse(path).find(f".//*[@id='{identifier}']")


def read_frame(group):
    details = group.findtext(f"{SVG}title")
    name, percent = re.match(r"(.*) \(.*, ([\d.]+)%\)\n", details).groups()
    rect = group.find(f"{SVG}rect").attrib
    box = (float(rect[key]) for key in ("x", "y", "width", "height"))
    return Frame(name, float(percent), details, group.findtext(f"{SVG}text"), *box, rect["fill"])


def frames(path):
    return [read_frame(group) for group in element(path, "frames")]


def by_name(path):
    return {frame.name: frame for frame in frames(path)}


def size(path):
    root = ElementTree.parse(path).getroot()
    return int(root.get("width")), int(root.get("height"))
