"""Runs G-code on a small model of a Marlin printer, to find what each line does."""

import cmath
import math
import re
from dataclasses import dataclass, field
from functools import lru_cache

WORD = re.compile(r"([A-Z])([-+]?(?:\d+\.?\d*|\.\d+))")
MOVES = {"G0", "G1", "G2", "G3"}
SPIRAL_LAYER_MM = 0.19
SLOPED_SHARE = 0.05
START_CODE_LAYERS = 8


@dataclass(slots=True)
class Move:
    line: int
    code: str
    start: complex
    end: complex
    start_z: float
    z: float
    """As the file counts it. `height` is where the nozzle really is."""
    height: float
    start_e: float
    fed: float
    """The advance of the E axis. `laid` is what leaves the nozzle, after overrides and retractions."""
    laid: float
    feed: float
    flow_percent: float
    is_relative: bool
    is_e_relative: bool
    nozzle_temp: float
    bed_temp: float
    fan_speed: float

    @property
    def length(self) -> float:
        return abs(self.end - self.start)

    @property
    def prints(self) -> bool:
        return self.laid > 1e-6 and self.end != self.start

    @property
    def is_plain(self) -> bool:
        """A level, straight line that makes up for no retraction, and so can be cut anywhere."""
        is_whole = abs(self.laid - self.fed * self.flow_percent / 100) < 1e-4
        return self.code == "G1" and self.z == self.start_z and is_whole and not self.is_relative

    def at(self, distance: float) -> complex:
        return self.start + (self.end - self.start) * distance / self.length

    def nearest(self, point: complex, margin: float = 0) -> float:
        """How far along the move it comes closest to `point`, keeping `margin` from both ends."""
        along = ((point - self.start) * cmath.rect(1, -cmath.phase(self.end - self.start))).real
        return min(max(along, margin), self.length - margin)


@dataclass
class Layer:
    entry: Move
    """The move that first leaves the height of the layer below."""
    printed: list[Move] = field(default_factory=list)

    @property
    def z(self) -> float:
        return self.printed[0].z


@lru_cache(maxsize=1 << 17)
def parse(line: str) -> tuple[str, dict[str, float]]:
    code, _, rest = line.partition(";")[0].partition("(")[0].strip().upper().partition(" ")
    return code, {letter: float(value) for letter, value in WORD.findall(rest.replace("Z_ADJUST=", "Z"))}


def setting_of(line: str) -> tuple[str, float] | None:
    """The field of `Move` that a line sets, and its value."""
    code, words = parse(line)
    if code in ("M104", "M109", "M140", "M190") and (target := words.get("S", words.get("R"))) is not None:
        return "nozzle_temp" if code in ("M104", "M109") else "bed_temp", target
    if code in ("M106", "M107") and words.get("P", 0) < 2:
        return "fan_speed", words.get("S", 255) if code == "M106" else 0
    return None


def run(lines: list[str]) -> list[Move]:
    moves = []
    x = y = z = e = feed = debt = shift = home_offset = 0.0
    flow_percent, filament_area = 100.0, 1.0
    is_relative = is_e_relative = False
    settings = {"nozzle_temp": 0.0, "bed_temp": 0.0, "fan_speed": 0.0}
    for number, line in enumerate(lines):
        code, words = parse(line)
        if code in MOVES:
            start, start_z, start_e = complex(x, y), z, e
            if is_relative:
                x, y, z = x + words.get("X", 0), y + words.get("Y", 0), z + words.get("Z", 0)
            else:
                x, y, z = words.get("X", x), words.get("Y", y), words.get("Z", z)
            e = e + words.get("E", 0) if is_relative or is_e_relative else words.get("E", e)
            feed = words.get("F", feed)
            pushed = (e - start_e) * flow_percent / 100 / filament_area
            laid, debt = max(pushed - debt, 0), max(debt - pushed, 0)
            place = start, complex(x, y), start_z, z, z + shift - home_offset
            filament = start_e, e - start_e, laid, feed, flow_percent
            modes = is_relative, is_relative or is_e_relative
            moves.append(Move(number, code, *place, *filament, *modes, *settings.values()))
        elif code == "G92":
            shift += z - words.get("Z", z)
            x, y, z, e = words.get("X", x), words.get("Y", y), words.get("Z", z), words.get("E", e)
        elif code in ("G90", "G91"):
            is_relative = code == "G91"
        elif code in ("M82", "M83"):
            is_e_relative = code == "M83"
        elif code == "M221":
            flow_percent = words.get("S", flow_percent)
        elif code == "M200":
            filament_area = math.pi * words.get("D", 0) ** 2 / 4 or 1
        elif code == "M206":
            home_offset = words.get("Z", home_offset)
        elif code in ("M290", "SET_GCODE_OFFSET"):
            shift += words.get("Z", 0)
        elif setting := setting_of(line):
            settings[setting[0]] = setting[1]
    return moves


def layers_of(moves: list[Move]) -> list[Layer]:
    """A spiral is cut into bands. A print that is bent to a warped bed is given no layers."""
    rises = [move.z - move.start_z for move in moves if move.prints]
    if sum(rise < 0 for rise in rises) > SLOPED_SHARE * len(rises):
        return []
    step = SPIRAL_LAYER_MM if sum(rise > 0 for rise in rises) > SLOPED_SHARE * len(rises) else 0.02
    layers: list[Layer] = []
    entry = None
    for move in moves:
        if entry is None and move.z != move.start_z:
            entry = move
        if move.prints:
            if not layers or abs(move.z - layers[-1].z) > step:
                layers.append(Layer(entry or move))
            layers[-1].printed.append(move)
            entry = None
    # Start code may purge high above the bed. The first layer is the lowest.
    heights = [layer.z for layer in layers[:START_CODE_LAYERS]]
    return layers[heights.index(min(heights)) :] if layers else []


class Toolpath:
    """A file, with the habits of its slicer that an edit should copy."""

    def __init__(self, lines: list[str]) -> None:
        self.lines = lines
        self.moves = run(lines)
        self.by_line = {move.line: move for move in self.moves}
        self.layers = layers_of(self.moves)
        body = self.moves[len(self.moves) // 4 : -len(self.moves) // 10]
        travels = sorted((m.feed, m.code) for m in body if m.length > 1 and not m.fed and m.code < "G2")
        retractions = sorted((m.fed, m.feed) for m in body if m.fed > 0 and not m.length)
        self.travel_feed, self.travel_code = travels[len(travels) // 2] if travels else (6000.0, "G1")
        self.retraction = retractions[len(retractions) // 2] if retractions else (0.8, 2100.0)
