// The offline page. `pipelines/view/src/page.rs` writes the HTML around it.

import { render } from "preact";
import { bytes, count, number, visible } from "../shared/format.ts";
import { Logo } from "../shared/logo.tsx";
import { VERDICTS, type Verdict } from "../shared/verdict.tsx";
import "./report.css";
import { Viewer } from "../viewer/viewer.tsx";

interface Summary {
  name: string;
  printer: string | null;
  model_version: string;
  config_digest: string;
  verdict: Verdict;
  sha256: string | null;
  size_bytes: number | null;
  slicer: string | null;
  findings: number;
  filament_mm: number;
}

function adviceOn({ verdict, findings }: Summary): string {
  return {
    pass: "No sign of sabotage was found.",
    review: `A person should look before this file is printed: ${count(findings, "finding")}.`,
    block: `Do not print this file: ${count(findings, "finding")}.`,
    error: "This file could not be scanned in full, so it is not cleared to print.",
  }[verdict];
}

function Facts({ facts }: { facts: Record<string, string | null> }) {
  return (
    <dl class="facts">
      {Object.entries(facts).map(
        ([name, value]) =>
          value && (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{visible(value)}</dd>
            </div>
          ),
      )}
    </dl>
  );
}

function Report({ summary, data }: { summary: Summary; data: Uint8Array }) {
  const { label, Icon } = VERDICTS[summary.verdict];
  return (
    <>
      <header class={`card tone-${summary.verdict}`}>
        <p class="verdict">
          <Icon size={26} aria-hidden="true" />
          {label}
        </p>
        <div class="subject">
          <h1>{visible(summary.name)}</h1>
          <p>{adviceOn(summary)}</p>
        </div>
        <Facts
          facts={{
            Slicer: summary.slicer,
            Filament: summary.filament_mm > 0 ? `${number(summary.filament_mm / 1000, 2)} m` : null,
            Size: summary.size_bytes === null ? null : bytes(summary.size_bytes),
            Printer: summary.printer ?? "No profile",
          }}
        />
      </header>
      <main>
        <Viewer data={data} />
      </main>
      <footer>
        <p class="brand">
          <Logo /> Layerguard
        </p>
        <Facts
          facts={{
            "File's SHA-256": summary.sha256,
            "Model pack": summary.model_version,
            "Configuration digest": summary.config_digest,
          }}
        />
      </footer>
    </>
  );
}

function decodeBase64(text: string): Uint8Array {
  const characters = atob(text);
  const decoded = new Uint8Array(characters.length);
  for (let place = 0; place < decoded.length; place++) decoded[place] = characters.charCodeAt(place);
  return decoded;
}

const root = document.getElementById("report") as HTMLElement;
const summary = JSON.parse(root.dataset.summary ?? "");
const data = decodeBase64(document.getElementById("view-data")?.textContent ?? "");
root.replaceChildren();
render(<Report summary={summary} data={data} />, root);
