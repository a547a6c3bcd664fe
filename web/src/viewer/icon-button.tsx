import type { LucideIcon } from "lucide-preact";

interface Props {
  label: string;
  Icon: LucideIcon;
  onClick: () => void;
}

export function IconButton({ label, Icon, onClick }: Props) {
  return (
    <button type="button" class="button icon" title={label} aria-label={label} onClick={onClick}>
      <Icon size={16} aria-hidden="true" />
    </button>
  );
}
