const TITLES: Record<string, string> = {
  cavity: "Gap in a line",
  filament_speed: "Wrong flow",
  filament_state: "Lines left out",
  nozzle_temp: "Nozzle temperature",
  bed_temp: "Bed temperature",
  fan_speed: "Fan speed",
  z_profile: "Layer height",
  unsafe_command: "Unsafe command",
  ambiguous_syntax: "Ambiguous syntax",
  truncated: "File cut short",
  prohibited_shape: "Prohibited shape",
};

/** What every page calls a finding's class. */
export function titleOf(finding: { class: string }): string {
  return TITLES[finding.class] ?? finding.class;
}
