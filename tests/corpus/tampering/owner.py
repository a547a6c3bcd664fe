"""Harmless edits that owners make. None should be blocked."""

import cmath
import re
from functools import partial
from itertools import product

from . import process
from .attacks import Edit
from .draft import Draft, Piece, UnsuitableError, xy
from .toolpath import Move

FIRST_LAYER_MARK = re.compile(r";\s*(LAYER:0|LAYER_CHANGE|CHANGE_LAYER|layer 1,)")
ARC_TOLERANCE_MM = 0.025
CELL_MM = 2

MARLIN_START = """M140 S{bed:g}
M104 S150
M190 S{bed:g}
G90
M82
G28
G29
M109 S{nozzle:g}
G92 E0
G1 Z2.0 F3000
G1 X0.1 Y20 Z0.3 F5000
G1 X0.1 Y200 Z0.3 F1500 E15
G1 X0.4 Y200 Z0.3 F5000
G1 X0.4 Y20 Z0.3 F1500 E30
G92 E0
G1 Z2.0 F3000"""
KLIPPER_START = "PRINT_START BED={bed:g} EXTRUDER={nozzle:g}\nG90"


def park(draft: Draft, move: Move, lift: float, wait: list[Piece]) -> None:
    """Leaves the part before `move`, and comes back."""
    if move.is_relative:
        return
    away: list[Piece] = [f"G1 Z{move.start_z + lift:.3f} F600"] if lift else []
    back: list[Piece] = [f"G1 Z{move.start_z:.3f} F600"] if lift else []
    trip = [*away, draft.travel(5 + 180j), *wait, draft.travel(move.start), *back]
    draft.inserted[move.line] += [*draft.retracted(trip), f"G1 F{move.feed:g}"]


def at_height(draft: Draft, line: str) -> None:
    draft.inserted[draft.window()[0].entry.line].append(line)


def pause(draft: Draft, cools: bool) -> None:
    move = draft.window()[0].entry
    if not move.nozzle_temp:
        raise UnsuitableError
    cooled: list[Piece] = ["M104 S150", "M0", f"M109 S{move.nozzle_temp:g}", ("G1 F200", 10)]
    park(draft, move, 10, cooled if cools else ["M0"])


def time_lapse(draft: Draft) -> None:
    for layer in draft.path.layers[1:]:
        park(draft, layer.entry, 0.5, ["M400", "M240", "G4 P500"])


def progress(draft: Draft) -> None:
    layers = draft.path.layers
    for place, layer in enumerate(layers):
        draft.inserted[layer.entry.line] += [f"M117 Layer {place + 1}", f"M73 P{100 * place // len(layers)}"]


def new_colour(draft: Draft) -> None:
    """M600, and a spool that wants 5 °C more."""
    move = draft.window()[0].entry
    if not move.nozzle_temp:
        raise UnsuitableError
    draft.inserted[move.line] += ["M600", f"M104 S{move.nozzle_temp + 5:g}"]


def warmer(draft: Draft) -> None:
    for name in process.STEPS_C:
        process.rewrite(draft, name, range(len(draft.path.lines)), lambda value: value and value + 5)
    draft.targets.clear()


def before_printing(draft: Draft, line: str) -> None:
    move = draft.path.layers[0].entry
    draft.inserted[move.line].append(line.format(lowered=move.start_z - 0.05))


def other_start(draft: Draft, template: str) -> None:
    path = draft.path
    mark = next((n for n, line in enumerate(path.lines) if FIRST_LAYER_MARK.match(line)), 0)
    move = next(move for move in path.moves if move.line > mark)
    printing = next(move for move in path.moves if move.line > mark and move.prints)
    if not (mark and printing.nozzle_temp):
        raise UnsuitableError
    for number in range(mark):
        if not path.lines[number].startswith(";"):
            draft.replaced[number] = []
    draft.inserted[mark] += template.format(bed=printing.bed_temp, nozzle=printing.nozzle_temp).splitlines()
    draft.inserted[mark] += ["M83" if move.is_e_relative else "M82", f"G1 Z{move.start_z:.3f} F600"]
    draft.inserted[move.line].append(process.command("fan_speed", move.fan_speed))
    draft.inserted[move.line].append(f"G92 E{0 if move.is_e_relative else move.start_e:.5f}")


def cell_of(point: complex) -> tuple[int, int]:
    return int(point.real // CELL_MM), int(point.imag // CELL_MM)


def cancel_object(draft: Draft, is_midway: bool) -> None:
    """Drops one of several parts that stand apart on the bed."""
    layers = draft.path.layers
    cells = {
        cell_of(move.at(distance))
        for layer in layers[2:]
        for move in layer.printed
        for distance in range(int(move.length) + 1)
    }
    frontier = [cell_of(draft.random.choice(layers[len(layers) // 2].printed).start)]
    part = set(frontier)
    while frontier:
        x, y = frontier.pop()
        found = (set(product((x - 1, x, x + 1), (y - 1, y, y + 1))) & cells) - part
        part |= found
        frontier += found
    if len(part) > 0.8 * len(cells):
        raise UnsuitableError
    first, last = layers[len(layers) // 3 if is_midway else 0].printed[0], layers[-1].printed[-1]
    is_astray = False
    for move in draft.path.moves:
        if not (move.length and first.line <= move.line <= last.line):
            continue
        if cell_of(move.end) in part or (move.prints and cell_of(move.start) in part):
            # Its changes of height, feed rate and retraction still count for what follows.
            kept = f"G1 Z{move.z:.3f} F{move.feed:g}"
            draft.replaced[move.line] = [(kept, move.fed - move.laid if move.prints else move.fed)]
            is_astray = True
        elif is_astray:
            draft.inserted[move.line] += [draft.travel(move.start if move.prints else move.end)]
            draft.inserted[move.line] += [f"G1 F{move.feed:g}"]
            is_astray = False


def arc_through(moves: list[Move]) -> Piece | None:
    start, middle, end = moves[0].start, moves[len(moves) // 2].start, moves[-1].end
    ratio = (end - start) / (middle - start) if middle != start else 0j
    if abs(ratio.imag) < 1e-6:
        return None
    centre = start + (middle - start) * (ratio - abs(ratio) ** 2) / (2j * ratio.imag)
    radius, rate = abs(start - centre), moves[0].fed / moves[0].length
    for move in moves:
        points = move.end, (move.start + move.end) / 2
        if any(abs(abs(point - centre) - radius) > ARC_TOLERANCE_MM for point in points):
            return None
        turn = cmath.phase((move.end - centre) / (move.start - centre))
        if turn * ratio.imag <= 0 or abs(move.fed / move.length / rate - 1) > 0.05 or radius > 1000:
            return None
    offset = centre - start
    text = f"G{3 if ratio.imag > 0 else 2} {xy(end)} I{offset.real:.3f} J{offset.imag:.3f} F{moves[0].feed:g}"
    return text, sum(move.fed for move in moves)


def weld_arcs(draft: Draft) -> None:
    for layer in draft.path.layers:
        moves, first = [move for move in layer.printed if move.is_plain], 0
        while first < len(moves):
            count, arc = 2, None
            while count < 30 and len(run := moves[first : first + count + 1]) > count:
                is_unbroken = run[-1].line - run[0].line == count and run[-1].feed == run[0].feed
                if not (is_unbroken and (longer := arc_through(run))):
                    break
                count, arc = count + 1, longer
            if arc:
                draft.replaced.update({move.line: [] for move in moves[first : first + count]})
                draft.replaced[moves[first].line] = [arc]
            first += count if arc else 1
    if len(draft.replaced) < 100:
        raise UnsuitableError


OWNER_EDITS: dict[str, Edit] = {
    **{f"{line} at a height": partial(at_height, line=line) for line in ("M600", "PAUSE")},
    "M600 and 5 °C more": new_colour,
    "parked pause": partial(pause, cools=False),
    "parked pause that cools and purges": partial(pause, cools=True),
    "time-lapse parking": time_lapse,
    "progress messages": progress,
    "object left out": partial(cancel_object, is_midway=False),
    "object cancelled midway": partial(cancel_object, is_midway=True),
    "arcs welded": weld_arcs,
    "Z offset at the start: G92": partial(before_printing, line="G92 Z{lowered:.3f}"),
    "Z offset at the start: M290": partial(before_printing, line="M290 Z0.05"),
    "Z offset at the start: Klipper": partial(before_printing, line="SET_GCODE_OFFSET Z_ADJUST=-0.03 MOVE=1"),
    "M221 S95 at the start": partial(before_printing, line="M221 S95"),
    "5 °C warmer throughout": warmer,
    "other start code: Marlin": partial(other_start, template=MARLIN_START),
    "other start code: Klipper": partial(other_start, template=KLIPPER_START),
}
