/** A shield made of layers. */
export function Logo({ size = 22 }: { size?: number }) {
  return (
    <svg width={size} height={size} viewBox="0 0 24 24" aria-hidden="true">
      <path d="M12 1.5 3 4.8v7c0 5 3.7 8.8 9 10.7 5.3-1.9 9-5.7 9-10.7v-7z" fill="var(--accent)" />
      <path
        d="M7.5 8h9m-9 3.7h9m-7 3.7h5"
        stroke="var(--on-accent)"
        stroke-width="2"
        stroke-linecap="round"
      />
    </svg>
  );
}
