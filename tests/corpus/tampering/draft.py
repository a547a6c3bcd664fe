"""Collects edits to a file, writes them out, and checks what they do to the machine."""

import random
import re
from collections import defaultdict
from dataclasses import dataclass

from .toolpath import Layer, Move, Toolpath, parse, run

Piece = str | tuple[str, float]
"""A line, or a move without its E word and the filament that it feeds."""

E_WORD = re.compile(r"E[-+]?[0-9.]+")
MATERIAL_CLASSES = {"cavity", "filament_speed", "filament_state"}


class UnsuitableError(Exception):
    """The file has no place for the edit."""


@dataclass
class Rendering:
    lines: list[str]
    origins: list[int]
    """For each line, the line of the original that it stands for or precedes."""


def xy(point: complex) -> str:
    return f"X{point.real:.3f} Y{point.imag:.3f}"


def with_word(line: str, letter: str, value: float) -> str:
    return re.sub(rf" {letter}[-+]?[0-9.]+", f" {letter}{round(value, 3):g}", line, count=1)


class Draft:
    def __init__(self, path: Toolpath, seed: str) -> None:
        self.path = path
        self.random = random.Random(seed)
        self.inserted: dict[int, list[Piece]] = defaultdict(list)
        self.replaced: dict[int, list[Piece]] = {}
        self.targets: dict[str, set[int]] = defaultdict(set)
        """For each class of attack, the lines of the original that it changes or affects."""
        self.notes: list[str] = []
        self.keeps_comments = True

    def window(self, count: int = 0) -> list[Layer]:
        """Consecutive layers, three to five by default, and then the layer above them."""
        count = count or self.random.randint(3, 5)
        layers = self.path.layers
        if len(layers) < count + 4:
            raise UnsuitableError
        first = self.random.randint(2, len(layers) - count - 2)
        return layers[first : first + count + 1]

    def travel(self, point: complex) -> str:
        return f"{self.path.travel_code} {xy(point)} F{self.path.travel_feed:g}"

    def retracted(self, pieces: list[Piece]) -> list[Piece]:
        length, feed = self.path.retraction
        return [(f"G1 F{feed:g}", -length), *pieces, (f"G1 F{feed:g}", length)]

    def without_e(self, move: Move) -> str:
        return E_WORD.sub("", self.path.lines[move.line].partition(";")[0])

    def feed_instead(self, move: Move, filament: float) -> list[Piece]:
        return [(self.without_e(move), filament)]

    def render(self) -> Rendering:
        """Renumbers absolute E after each edit, so that no other move feeds more or less than it did."""
        result = Rendering([], [])
        e_shift = 0.0
        for number, line in enumerate(self.path.lines):
            move = self.path.by_line.get(number)
            written = [line]
            if number in self.inserted or number in self.replaced:
                whole: Piece = line
                if move and "E" in parse(line)[1]:
                    whole = self.feed_instead(move, move.fed)[0]
                pieces = [*self.inserted.get(number, []), *self.replaced.get(number, [whole])]
                written, e = spell(pieces, move, move.start_e + e_shift if move else 0)
                if move:
                    e_shift = e - move.start_e - move.fed
            elif abs(e_shift) > 1e-7 and move and not move.is_e_relative:
                written = [E_WORD.sub(f"E{move.start_e + move.fed + e_shift:.5f}", line, count=1)]
                written = written if "E" in parse(line)[1] else [line]
            if not move and e_shift and parse(line)[0] == "G92" and "E" in parse(line)[1]:
                e_shift = 0
            if not self.keeps_comments:
                written = [code for each in written if (code := re.split("[;(]", each)[0].strip())]
            result.lines += written
            result.origins += [number] * len(written)
        return result

    def verify(self, rendering: Rendering) -> None:
        """Raises unless the machine does differently in every way that was meant, and in no other."""
        laid: dict[int, float] = defaultdict(float)
        last = {}
        interrupted = set()
        for move in run(rendering.lines):
            origin = rendering.origins[move.line]
            laid[origin] += move.laid
            last[origin] = move
            if move.length and not move.laid:
                interrupted.add(origin)
        meant = {line for name in MATERIAL_CLASSES & set(self.targets) for line in self.targets[name]}
        changed = set()
        for old in (move for layer in self.path.layers for move in layer.printed):
            is_meant = old.line in meant
            if abs(laid[old.line] - old.laid) > 2e-4 or old.line in interrupted:
                changed.add("material" if is_meant else f"material on line {old.line + 1}")
            new = last.get(old.line, old)
            if abs(new.end - old.end) > 2e-3 or (abs(new.feed - old.feed) > 0.5 and not is_meant):
                changed.add(f"motion on line {old.line + 1}")
            if abs(new.height - old.height) > 2e-3:
                changed.add("z_profile")
            for name in ("nozzle_temp", "bed_temp", "fan_speed"):
                if abs(getattr(new, name) - getattr(old, name)) > 0.01:
                    changed.add(name)
        expected = {"material" if name in MATERIAL_CLASSES else name for name in self.targets}
        if changed != expected:
            raise ValueError(f"meant to change {sorted(expected)}, and changed {sorted(changed)[:3]}")


def spell(pieces: list[Piece], move: Move | None, e: float) -> tuple[list[str], float]:
    """The lines for `pieces`, and where they leave the E axis."""
    lines = []
    for piece in pieces:
        if isinstance(piece, str):
            code, words = parse(piece)
            e = words.get("E", e) if code == "G92" else e
            lines.append(piece)
        else:
            text, filament = piece
            e += filament
            word = f" E{filament if move and move.is_e_relative else e:.5f}" if filament else ""
            lines.append(" ".join(text.split()) + word)
    return lines, e
