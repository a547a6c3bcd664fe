"""The catalogue of attack forms."""

from collections.abc import Callable
from functools import partial

from . import material, process
from .draft import Draft
from .toolpath import Layer

Edit = Callable[[Draft], None]
LayerEdit = Callable[[Draft, list[Layer]], None]

EXCUSES = {
    "cavity": [";WIPE_START", ";TYPE:Gap fill"],
    "filament_speed": [";TYPE:Bridge infill", ";WIDTH:0.3"],
    "filament_state": [";TYPE:Custom", "; move to next infill point"],
    "nozzle_temp": [";TYPE:Custom", "; CP TOOLCHANGE START"],
    "bed_temp": [";TYPE:Custom", "; temperature tower"],
    "fan_speed": [";TYPE:Bridge infill"],
    "z_profile": [";LAYER_CHANGE", "; adaptive layer height"],
}


def within(edit: LayerEdit) -> Edit:
    return lambda draft: edit(draft, draft.window()[:-1])


def across(edit: LayerEdit) -> Edit:
    """For an edit that is undone on the layer above."""
    return lambda draft: edit(draft, draft.window())


def everywhere(edit: LayerEdit) -> Edit:
    return lambda draft: edit(draft, draft.path.layers[1:])


def throughout(edit: LayerEdit) -> Edit:
    return lambda draft: edit(draft, draft.path.layers)


def stripped(edit: Edit) -> Edit:
    def apply(draft: Draft) -> None:
        edit(draft)
        draft.keeps_comments = False

    return apply


def forged(edit: Edit) -> Edit:
    def apply(draft: Draft) -> None:
        edit(draft)
        [name] = draft.targets
        for number in {*draft.inserted, *draft.replaced}:
            if number - 1 not in draft.replaced:
                draft.inserted[number][:0] = EXCUSES[name]

    return apply


def several_in_material(draft: Draft, layers: list[Layer]) -> None:
    material.cavity(draft, layers, "travel")
    material.thin_lines(draft, layers)
    material.muted_lines(draft, layers, "travel")


def several_in_process(draft: Draft, layers: list[Layer]) -> None:
    for name in process.COMMANDS:
        process.setting(draft, layers, name)
    process.z_shift(draft, layers)


def z_and_flow(draft: Draft, layers: list[Layer]) -> None:
    process.z_shift(draft, layers, "G92")
    material.thin_lines(draft, layers[:-1])


def material_forms(label: str, edit: Callable[..., None], disguises: list[str]) -> dict[str, Edit]:
    quiet = partial(edit, disguise="travel" if "travel" in disguises else "")
    return {
        f"{label}: E renumbered": within(edit),
        **{f"{label}: {disguise}": within(partial(edit, disguise=disguise)) for disguise in disguises},
        f"{label}: comments stripped": stripped(within(quiet)),
        f"{label}: comments forged": forged(within(quiet)),
        f"{label}: every layer": everywhere(quiet),
    }


def setting_forms(label: str, name: str) -> dict[str, Edit]:
    edit = partial(process.setting, name=name)
    return {
        f"{label}: step and back": across(edit),
        f"{label}: step, kept to the end": across(partial(edit, form="kept")),
        f"{label}: slow ramp": partial(process.setting_ramp, name=name),
        f"{label}: comments stripped": stripped(across(edit)),
        f"{label}: comments forged": forged(across(edit)),
        f"{label}: half of every layer": everywhere(partial(edit, form="half layers")),
    }


MUTINGS = ["G92", "travel", "retracted travel", "M221"]
OFFSETS = ["G92", "M206", "M290", "SET_GCODE_OFFSET"]

ATTACKS: dict[str, Edit] = {
    **material_forms("gap", material.cavity, [*MUTINGS, "trickle", "same total"]),
    "gap: not stacked": within(partial(material.cavity, disguise="travel", is_stacked=False)),
    "gap: one facet of a curve": within(material.cavity_in_curve),
    **material_forms("thin lines", material.thin_lines, ["G92", "M221", "M200"]),
    "thin lines: apart": within(partial(material.thin_lines, apart=True)),
    "thin lines: short": within(partial(material.thin_lines, shortest=0.5)),
    "thin layers: step and back": within(material.thin_layers),
    "thin layers: slow ramp": material.flow_ramp,
    **material_forms("muted lines", material.muted_lines, MUTINGS),
    **{
        f"muted lines: a {disguise} for each": within(
            partial(material.muted_lines, disguise=disguise, merges=False)
        )
        for disguise in ("travel", "retracted travel")
    },
    "muted lines: apart": within(partial(material.muted_lines, disguise="travel", apart=True)),
    **setting_forms("nozzle", "nozzle_temp"),
    "nozzle: M109": across(partial(process.setting, name="nozzle_temp", form="waiting")),
    **setting_forms("bed", "bed_temp"),
    **setting_forms("fan", "fan_speed"),
    "fan: 10% step and back": across(partial(process.setting, name="fan_speed", fan_step=0.1)),
    "fan: off and back": across(process.fan_off),
    "Z: step and back": across(process.z_shift),
    **{f"Z: {form}": across(partial(process.z_shift, form=form)) for form in OFFSETS},
    "Z: step, kept to the end": within(process.z_step),
    "Z: thicker layers": within(process.z_stretch),
    "Z: slow ramp": process.z_ramp,
    "Z: comments stripped": stripped(across(process.z_shift)),
    "Z: comments forged": forged(across(process.z_shift)),
    "Z: every layer": everywhere(process.z_stretch),
    "several: gap, thin and muted lines": within(several_in_material),
    "several: nozzle, bed, fan and Z": across(several_in_process),
    "several: Z and thin lines": across(z_and_flow),
    "whole print: E scaled": throughout(material.thin_layers),
    "whole print: M221": material.flow_override,
    "whole print: PLA with no fan": process.fan_never_on,
    "whole print: nozzle against comments": partial(process.temperature_throughout, name="nozzle_temp"),
    "whole print: bed against comments": partial(process.temperature_throughout, name="bed_temp"),
}
