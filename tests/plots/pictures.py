"""Ask for a plot, and read its SVG back into words and values."""

import re
from xml.etree import ElementTree

import numpy as np

SVG = "{http://www.w3.org/2000/svg}"


class Picture:
    def __init__(self, svg):
        self.root = ElementTree.fromstring(svg)
        self.texts = texts_in(self.root)
        self.words = " ".join(self.texts)

    @classmethod
    def of(cls, response):
        assert response.status_code == 200, response.text[:1000]
        assert response.headers["content-type"] == "image/svg+xml"
        return cls(response.content)

    def groups(self, prefix, within=None):
        found = (self.root if within is None else within).iter(f"{SVG}g")
        return [group for group in found if group.get("id", "").startswith(prefix)]

    def ticks(self, axis, panel=0):
        ticks = self.groups(f"{axis}tick_", self.groups("axes_")[panel])
        return [tick for tick in ticks if texts_in(tick)]

    def tick_labels(self, axis, panel=0):
        return [texts_in(tick)[0] for tick in self.ticks(axis, panel)]

    def markers(self, part, panel=0):
        """Their (x, y), as a reader would take them off the axes."""
        groups = self.groups(f"{part}-{panel}-")
        return self._values([_position(use) for g in groups for use in g.iter(f"{SVG}use")], panel)

    def strokes(self, part, panel=0):
        """The (x, y) along each unbroken piece of line."""
        paths = [group.find(f"{SVG}path") for group in self.groups(f"{part}-{panel}-")]
        outline = " ".join(path.get("d", "") for path in paths if path is not None)
        return [self._values(_vertices(piece), panel) for piece in outline.split("M")[1:]]

    def band(self):
        [group] = self.groups("band-")
        shift = next(map(_position, group.iter(f"{SVG}use")), (0, 0))
        outline = " ".join(path.get("d") for path in group.iter(f"{SVG}path"))
        return self._values(_vertices(outline) + shift, 0)

    def _values(self, positions, panel):
        positions = np.array(positions, float).reshape(-1, 2)
        for column, axis in enumerate("xy"):
            at = [_position(next(t.iter(f"{SVG}use")))[column] for t in self.ticks(axis, panel)]
            labels = [float(text.replace("−", "-")) for text in self.tick_labels(axis, panel)]
            positions[:, column] = np.polyval(np.polyfit(at, labels, 1), positions[:, column])
        return positions


def texts_in(node):
    return ["".join(text.itertext()) for text in node.iter(f"{SVG}text")]


def _position(use):
    return float(use.get("x")), float(use.get("y"))


def _vertices(outline):
    return np.array(re.findall(r"-?[\d.]+", outline), float).reshape(-1, 2)


def ask(api, model, **query):
    return api.client.get(f"/models/{model['model_id']}/plot", params=query)


def plot(api, model, **query):
    return Picture.of(ask(api, model, **query))


def ids(*models):
    return [model["model_id"] for model in models]


def compare(api, *models, **options):
    return Picture.of(api.send("/plot", {"model_ids": ids(*models), **options}))


def by_x(points):
    points = np.asarray(points, float)
    return points[np.lexsort(points.round(3).T[::-1])]


def wave(n=120):
    rng = np.random.default_rng(4)
    x = np.sort(rng.uniform(1, 11, n))
    return {"x": x, "y": 3 + np.sin(x) + rng.normal(0, 0.2, n)}
