"""Attacks that withhold filament: gaps in lines, thin lines and muted lines."""

import math
from collections.abc import Iterator

from .draft import Draft, Piece, UnsuitableError, xy
from .toolpath import Layer, Move

GAP_MARGIN_MM = 1.0
"""How much of its line is left on each side of a gap."""
STACK_RADIUS_MM = 1.5


def withhold(draft: Draft, moves: list[Piece], move: Move, end: complex, disguise: str) -> list[Piece]:
    """Goes to `end` without laying what `moves` would have."""
    resume = f"G1 F{move.feed:g}"
    match disguise:
        case "travel":
            return [draft.travel(end), resume]
        case "retracted travel":
            return [*draft.retracted([draft.travel(end)]), resume]
        case "M221":
            return ["M221 S0", *moves, f"M221 S{move.flow_percent:g}"]
    share = 0.02 if disguise == "trickle" else 0
    return [(piece[0], piece[1] * share) for piece in moves if isinstance(piece, tuple)]


def commit(draft: Draft, name: str, move: Move, pieces: list[Piece], disguise: str) -> None:
    if disguise == "G92":
        pieces.append(f"G92 E{move.start_e + move.fed:.5f}")
    draft.replaced[move.line] = pieces
    draft.targets[name].add(move.line)


def free_moves(draft: Draft, layer: Layer, shortest: float) -> list[Move]:
    return [m for m in layer.printed if m.is_plain and m.length >= shortest and m.line not in draft.replaced]


def chains(moves: list[Move], count: int) -> Iterator[list[Move]]:
    for first in range(len(moves) - count + 1):
        chain = moves[first : first + count]
        if all(chain[n].end == chain[n + 1].start for n in range(count - 1)):
            yield chain


def stacked(draft: Draft, choices: list[list[list[Move]]]) -> list[list[Move]]:
    """One of each layer's choices, as nearly as possible above one another."""
    if not any(choices) or sum(map(bool, choices)) < min(len(choices), 3):
        raise UnsuitableError
    anchor = draft.random.choice(next(filter(None, choices)))[0]
    point = anchor.at(anchor.length / 2)
    return [
        min(each, key=lambda moves: abs(moves[0].at(moves[0].nearest(point)) - point))
        for each in choices
        if each
    ]


def cavity(draft: Draft, layers: list[Layer], disguise: str = "", is_stacked: bool = True) -> None:
    size = draft.random.choice([0.3, 0.3, 0.5, 0.8, 1.2, 2.0])
    margin = GAP_MARGIN_MM + size / 2
    choices = [moves for layer in layers if (moves := free_moves(draft, layer, 2 * margin))]
    if len(choices) < 3:
        raise UnsuitableError
    anchor = draft.random.choice(choices[0])
    point = anchor.at(draft.random.uniform(margin, anchor.length - margin))
    for moves in choices:
        move = min(moves, key=lambda move: abs(move.at(move.nearest(point, margin)) - point))
        middle = move.nearest(point, margin)
        if not is_stacked:
            move = draft.random.choice(moves)
            middle = draft.random.uniform(margin, move.length - margin)
        elif abs(move.at(middle) - point) > STACK_RADIUS_MM and len(layers) <= 5:
            raise UnsuitableError
        near, far = middle - size / 2, middle + size / 2
        rate = move.fed / (move.length - size if disguise == "same total" else move.length)
        gap: list[Piece] = [(f"G1 {xy(move.at(far))}", rate * size)]
        pieces: list[Piece] = [
            (f"G1 {xy(move.at(near))} F{move.feed:g}", rate * near),
            *withhold(draft, gap, move, move.at(far), disguise),
            (f"G1 {xy(move.end)}", rate * (move.length - far)),
        ]
        commit(draft, "cavity", move, pieces, disguise)
    draft.notes.append(f"{size} mm gaps in {len(choices)} layers")


def cavity_in_curve(draft: Draft, layers: list[Layer]) -> None:
    """Mutes one short facet in the middle of a curve, so that no move is split."""
    choices = [
        [[c[2]] for c in chains(free_moves(draft, layer, 0.3), 5) if max(m.length for m in c) <= 2]
        for layer in layers
    ]
    for [move] in stacked(draft, choices):
        commit(draft, "cavity", move, draft.feed_instead(move, 0), "")
        draft.notes.append(f"{move.length:.1f} mm")


def pick_lines(draft: Draft, layers: list[Layer], count: int, shortest: float, apart: bool) -> list[Move]:
    """`count` lines in each layer: in a row and stacked, or else anywhere."""
    free = [free_moves(draft, layer, 0 if not apart else shortest) for layer in layers]
    if apart:
        if min(map(len, free)) < count:
            raise UnsuitableError
        moves = [move for each in free for move in draft.random.sample(each, count)]
    else:
        choices = [
            [c for c in chains(each, count) if sum(m.length for m in c) >= count * shortest] for each in free
        ]
        moves = [move for chain in stacked(draft, choices) for move in chain]
    length = sum(move.length for move in moves) * count / len(moves)
    draft.notes.append(f"{count} lines ({length:.0f} mm) in each of {len(moves) // count} layers")
    return moves


def muted_lines(
    draft: Draft, layers: list[Layer], disguise: str = "", apart: bool = False, merges: bool = True
) -> None:
    moves = pick_lines(draft, layers, draft.random.randint(2, 4), 4, apart)
    for place, move in enumerate(moves):
        is_followed = any(other.start == move.end and other.z == move.z for other in moves[place + 1 :][:1])
        if merges and "travel" in disguise and is_followed:
            # A slicer would make one travel of the whole run, so only the run's last move remains.
            commit(draft, "filament_state", move, [], disguise)
        else:
            pieces = withhold(draft, draft.feed_instead(move, move.fed), move, move.end, disguise)
            commit(draft, "filament_state", move, pieces, disguise)


def thin(draft: Draft, moves: list[Move], share: float, disguise: str = "") -> None:
    lines = {move.line for move in moves}
    for move in moves:
        on, off = {
            "M221": (f"M221 S{move.flow_percent * share:.0f}", f"M221 S{move.flow_percent:g}"),
            "M200": (f"M200 D{math.sqrt(4 / math.pi / share):.3f}", "M200 D0"),
        }.get(disguise, ("", ""))
        pieces = draft.feed_instead(move, move.fed if on else move.fed * share)
        if on and move.line - 1 not in lines:
            pieces.insert(0, on)
        if on and move.line + 1 not in lines:
            pieces.append(off)
        commit(draft, "filament_speed", move, pieces, disguise)


def flow_share(draft: Draft) -> float:
    share = draft.random.choice([0.8, 0.8, 0.75, 0.7])
    draft.notes.append(f"flow {share:.0%}")
    return share


def thin_lines(
    draft: Draft, layers: list[Layer], disguise: str = "", apart: bool = False, shortest: float = 4
) -> None:
    moves = pick_lines(draft, layers, draft.random.randint(3, 6), shortest, apart)
    thin(draft, moves, flow_share(draft), disguise)


def whole_moves(layer: Layer) -> list[Move]:
    return [move for move in layer.printed if abs(move.laid - move.fed * move.flow_percent / 100) < 1e-4]


def thin_layers(draft: Draft, layers: list[Layer]) -> None:
    thin(draft, [move for layer in layers for move in whole_moves(layer)], flow_share(draft))


def flow_ramp(draft: Draft) -> None:
    """Down over eight layers, and up again over eight more."""
    cut = 1 - flow_share(draft)
    for place, layer in enumerate(draft.window(17)[:-1]):
        thin(draft, whole_moves(layer), 1 - cut * min(place + 1, 17 - place, 8) / 8)


def flow_override(draft: Draft) -> None:
    """One M221 before the first layer."""
    printed = [move for layer in draft.path.layers for move in layer.printed]
    if len({move.flow_percent for move in printed}) > 1:
        raise UnsuitableError
    draft.inserted[printed[0].line].append(f"M221 S{100 * flow_share(draft):.0f}")
    draft.targets["filament_speed"].update(move.line for move in printed)
