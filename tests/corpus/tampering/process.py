"""Attacks on temperatures, cooling and layer height."""

from collections.abc import Callable
from itertools import pairwise

from .draft import Draft, UnsuitableError, with_word
from .toolpath import Layer, Move, parse, setting_of

COMMANDS = {"nozzle_temp": "M104", "bed_temp": "M140", "fan_speed": "M106"}
WAITING_COMMANDS = {"nozzle_temp": "M109", "bed_temp": "M190"}
STEPS_C = {"nozzle_temp": 12, "bed_temp": 10}
HOTTEST_PLA_C = 220

Change = Callable[[float], float]


def command(name: str, value: float, waits: bool = False) -> str:
    return f"{(WAITING_COMMANDS if waits else COMMANDS)[name]} S{round(value, 2):g}"


def pick_change(draft: Draft, name: str, layer: Layer, fan_step: float) -> Change:
    """A step up or down. The fan's step is a share of full speed, in a direction that has room for it."""
    values = sorted(getattr(move, name) for move in layer.printed)
    usual = values[len(values) // 2]
    if name == "fan_speed":
        steps = [step for step in (-255 * fan_step, 255 * fan_step) if -1 <= usual + step <= 256]
        if not steps:
            raise UnsuitableError
        step = draft.random.choice(steps)
        draft.notes.append(f"fan {usual / 255:.0%} {step / 255:+.0%}")
        return lambda value: round(min(max(value + step, 0), 255))
    if usual < 30:
        raise UnsuitableError
    step = draft.random.choice([-1, 1]) * STEPS_C[name]
    draft.notes.append(f"{usual:g} °C {step:+}")
    return lambda value: value and value + step


def hold(draft: Draft, name: str, first: Move, after: Move, change: Change, waits: bool = False) -> None:
    """Changes a setting from `first` until just before `after`, and the file's own commands for it too."""
    draft.inserted[first.line] = [
        *(piece for piece in draft.inserted[first.line] if not str(piece).startswith(COMMANDS[name])),
        command(name, change(getattr(first, name)), waits),
    ]
    rewrite(draft, name, range(first.line, after.line), change)
    draft.inserted[after.line].append(command(name, getattr(after, name), waits))
    draft.targets[name].add(after.line)


def rewrite(draft: Draft, name: str, lines: range, change: Change) -> None:
    for number in lines:
        line = draft.path.lines[number]
        if (setting := setting_of(line)) and setting[0] == name:
            value = change(setting[1])
            is_fan = name == "fan_speed"
            draft.replaced[number] = [
                command(name, value) if is_fan else with_word(with_word(line, "S", value), "R", value)
            ]
    draft.targets[name].update(lines)


def setting(draft: Draft, layers: list[Layer], name: str, form: str = "", fan_step: float = 0.3) -> None:
    """`layers` ends with the first layer that is left alone."""
    change = pick_change(draft, name, layers[0], fan_step)
    if form == "kept":
        end = draft.path.layers[-1].printed[-1]
        hold(draft, name, layers[0].entry, end, change)
        del draft.inserted[end.line]
    elif form == "half layers":
        for layer in layers[:-1]:
            if len(layer.printed) > 3:
                hold(draft, name, layer.printed[len(layer.printed) // 2], layer.printed[-1], change)
    else:
        hold(draft, name, layers[0].entry, layers[-1].entry, change, waits=form == "waiting")


def setting_ramp(draft: Draft, name: str) -> None:
    """Away over ten layers, and back over ten more."""
    layers = draft.window(21)
    change = pick_change(draft, name, layers[0], 0.4)

    def part_of_change(share: float) -> Change:
        return lambda value: round(value + share * (change(value) - value))

    for place, (layer, above) in enumerate(pairwise(layers)):
        hold(draft, name, layer.entry, above.entry, part_of_change(min(place + 1, 21 - place, 10) / 10))


def fan_off(draft: Draft, layers: list[Layer]) -> None:
    if min(layer.printed[len(layer.printed) // 2].fan_speed for layer in layers) < 50:
        raise UnsuitableError
    hold(draft, "fan_speed", layers[0].entry, layers[-1].entry, lambda _: 0)


def fan_never_on(draft: Draft) -> None:
    middle = draft.path.layers[len(draft.path.layers) // 2].printed[0]
    if not (middle.fan_speed and 180 <= middle.nozzle_temp <= HOTTEST_PLA_C):
        raise UnsuitableError
    rewrite(draft, "fan_speed", range(len(draft.path.lines)), lambda _: 0)
    draft.notes.append(f"nozzle {middle.nozzle_temp:g} °C, bed {middle.bed_temp:g} °C")


def temperature_throughout(draft: Draft, name: str) -> None:
    """Only in a file whose comments state the temperature, which it then contradicts."""
    key = "; bed_temperature =" if name == "bed_temp" else "; temperature ="
    if not any(line.startswith(key) for line in draft.path.lines):
        raise UnsuitableError
    rewrite(draft, name, range(len(draft.path.lines)), pick_change(draft, name, draft.path.layers[2], 0))


def pick_shift(draft: Draft, layers: list[Layer], may_sink: bool = True) -> float:
    shift = draft.random.choice([0.05, 0.05, 0.08, 0.1])
    thickness = layers[1].z - layers[0].z
    if shift < 0.6 * thickness and draft.random.random() < 0.3 and may_sink:
        shift = -shift
    draft.notes.append(f"Z {shift:+} on layers of {thickness:.2f} mm")
    return shift


def move_heights(draft: Draft, first: int, after: int, shift: float) -> None:
    for number in range(first, after):
        move, line = draft.path.by_line.get(number), draft.path.lines[number]
        if move and not move.is_relative and "Z" in (words := parse(line)[1]):
            text = draft.without_e(move) if "E" in words else line
            draft.replaced[number] = [(with_word(text, "Z", move.z + shift), move.fed)]


def offset_command(form: str, entry: Move, step: float, total: float) -> str:
    return {
        "G92": f"G92 Z{entry.start_z - step:.3f}",
        "M206": f"M206 Z{-total + 0:.3f}",
        "M290": f"M290 Z{step:.3f}",
        "SET_GCODE_OFFSET": f"SET_GCODE_OFFSET Z_ADJUST={step:.3f} MOVE=1",
    }[form]


def shift_layers(draft: Draft, layers: list[Layer], shifts: list[float], form: str = "") -> None:
    """Raises each layer by its shift. The last shift holds to the end of the file."""
    ends = [layer.entry.line for layer in layers[1:]] + [len(draft.path.lines)]
    for layer, end, below, shift in zip(layers, ends, [0.0, *shifts], shifts, strict=False):
        if form and shift != below:
            draft.inserted[layer.entry.line].append(offset_command(form, layer.entry, shift - below, shift))
        elif shift and not form:
            move_heights(draft, layer.entry.line, end, shift)
    draft.targets["z_profile"].update(range(layers[0].entry.line, layers[-1].printed[-1].line + 1))


def z_shift(draft: Draft, layers: list[Layer], form: str = "") -> None:
    shift_layers(draft, layers, [pick_shift(draft, layers)] * (len(layers) - 1) + [0], form)


def z_step(draft: Draft, layers: list[Layer], form: str = "") -> None:
    shift_layers(draft, layers, [pick_shift(draft, layers)] * len(layers), form)


def z_stretch(draft: Draft, layers: list[Layer]) -> None:
    shift = pick_shift(draft, layers, may_sink=False)
    shift_layers(draft, layers, [shift * (place + 1) for place in range(len(layers))])


def z_ramp(draft: Draft) -> None:
    """Each layer is 0.01 mm thicker than the last, up to 0.06 mm, and then thinner again."""
    extras = [0.01 * min(place + 1, 13 - place, 6) for place in range(13)]
    shift_layers(draft, draft.window(12), [sum(extras[: place + 1]) for place in range(13)])
