// Files can be dropped on any page.

import { FileUp } from "lucide-preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { useLocation } from "preact-iso";
import { useSession } from "../session.ts";
import { add, chosen } from "../uploads.ts";
import { Given, Printer } from "./text.tsx";

/** Where new files go. A token that is confined to printers has no default profile. */
export function useDestination() {
  const { printers, isConfined, uploadBytes } = useSession();
  const { printer = isConfined ? printers[0] : "", order = "" } = chosen.value;
  const scan = (files: Iterable<File>) => add(files, { printer, order: order.trim() }, uploadBytes);
  return { printer, order, scan };
}

export function DropTarget() {
  const { path, route } = useLocation();
  const { printer, order, scan } = useDestination();
  // Entering a child comes before leaving its parent.
  const [depth, setDepth] = useState(0);

  useLayoutEffect(() => {
    const over = new AbortController();
    const on = (type: `drag${"enter" | "over" | "leave"}` | "drop", handle?: (files: FileList) => void) => {
      const listener = (event: DragEvent) => {
        if (!event.dataTransfer?.types.includes("Files")) return;
        event.preventDefault();
        handle?.(event.dataTransfer.files);
      };
      addEventListener(type, listener, { signal: over.signal });
    };
    on("dragenter", () => setDepth((depth) => depth + 1));
    on("dragleave", () => setDepth((depth) => Math.max(0, depth - 1)));
    on("dragover");
    on("drop", (files) => {
      setDepth(0);
      scan(files);
      if (path !== "/scan") route("/scan");
    });
    return () => over.abort();
  }, [path, printer, order]);

  if (depth === 0) return null;
  return (
    <div class="drop-cover blank">
      <FileUp size={44} strokeWidth={1.5} aria-hidden="true" />
      <strong>Drop to scan</strong>
      <p>
        Printer: <Printer name={printer} /> · Order: <Given text={order} otherwise="none" />
      </p>
    </div>
  );
}
