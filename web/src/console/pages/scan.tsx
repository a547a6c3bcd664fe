import { CircleAlert, Clock, FileUp } from "lucide-preact";
import { useRef } from "preact/hooks";
import { bytes, number, sentence, visible } from "../../shared/format.ts";
import { gist, jobUrl } from "../job.ts";
import { Badge, JobBadge, ReviewBadge } from "../parts/badges.tsx";
import { useDestination } from "../parts/drop.tsx";
import { Card, Field, Page, Table } from "../parts/page.tsx";
import { Given, Printer } from "../parts/text.tsx";
import { useSession } from "../session.ts";
import {
  chosen,
  clearSettled,
  isSettled,
  isUnsent,
  retry,
  type Stage,
  stop,
  type Upload,
  uploads,
} from "../uploads.ts";

export function ScanPage() {
  const { uploadBytes } = useSession();
  const { order, scan } = useDestination();
  const picker = useRef<HTMLInputElement>(null);

  function picked(input: HTMLInputElement) {
    scan(input.files ?? []);
    // The same file can then be chosen again.
    input.value = "";
  }

  return (
    <Page
      title="Scan files"
      about="Choose the printer first: its profile decides which commands and limits are safe."
    >
      <div class="card intake">
        <div class="stack">
          <Field label="Printer">{(id) => <PrinterChoice id={id} />}</Field>
          <Field label="Order (optional)">
            {(id) => (
              <input
                id={id}
                value={order}
                onInput={(event) => {
                  chosen.value = { ...chosen.value, order: event.currentTarget.value };
                }}
              />
            )}
          </Field>
        </div>
        <div class="drop-zone blank">
          <FileUp size={34} strokeWidth={1.5} aria-hidden="true" />
          <strong>Drop files here</strong>
          <p class="muted">G-code, binary G-code, sliced 3MF or UFP, up to {bytes(uploadBytes)} each</p>
          <button type="button" class="button primary" onClick={() => picker.current?.click()}>
            Choose files
          </button>
          <input ref={picker} type="file" multiple hidden onChange={(event) => picked(event.currentTarget)} />
        </div>
      </div>
      {uploads.value.length > 0 && <Uploads />}
    </Page>
  );
}

function PrinterChoice({ id }: { id: string }) {
  const { printers, builtinPrinters, isConfined } = useSession();
  const { printer } = useDestination();
  const options = (names: string[]) => names.map((name) => <option value={name}>{visible(name)}</option>);
  return (
    <select
      id={id}
      value={printer}
      onChange={(event) => {
        chosen.value = { ...chosen.value, printer: event.currentTarget.value };
      }}
    >
      {!isConfined && <option value="">Default profile</option>}
      {printers.length > 0 && <optgroup label="Printers">{options(printers)}</optgroup>}
      {!isConfined && (
        <optgroup label="Built-in profiles">
          {options(builtinPrinters.filter((name) => !printers.includes(name)))}
        </optgroup>
      )}
    </select>
  );
}

function Uploads() {
  const settled = uploads.value.filter(isSettled).length;
  const actions = (
    <>
      <span class="muted grow" role="status">
        {number(settled)} of {number(uploads.value.length)} done
      </span>
      <button type="button" class="button" disabled={settled === 0} onClick={clearSettled}>
        Clear finished
      </button>
    </>
  );
  return (
    <Card title="Your uploads" actions={actions}>
      <Table label="Uploads" head={["File", "Printer", "Size", "Status", "Result"]}>
        {uploads.value.toReversed().map((upload) => (
          <Row key={upload.key} upload={upload} />
        ))}
      </Table>
    </Card>
  );
}

function Row({ upload }: { upload: Upload }) {
  const { file } = upload;
  const stage = upload.stage.value;
  const name = <Given text={file.name} />;
  const mayRetry = stage.name === "failed" && stage.mayRetry;
  return (
    <tr>
      <td class="name">{stage.name === "stored" ? <a href={jobUrl(stage.job.id)}>{name}</a> : name}</td>
      <td>
        <Printer name={upload.printer} />
      </td>
      <td class="whole">{bytes(file.size)}</td>
      <td class="whole">
        <Status stage={stage} file={file} />
      </td>
      <td class="result">
        <div class="row">
          {stage.name === "failed" && <Given text={sentence(stage.reason)} />}
          {stage.name === "stored" && stage.job.state === "JOB_STATE_FINISHED" && (
            <Given text={gist(stage.job)} />
          )}
          {(mayRetry || isUnsent(upload)) && (
            <button type="button" class="button" onClick={() => (mayRetry ? retry : stop)(upload)}>
              {mayRetry ? "Try again" : "Stop"}
            </button>
          )}
        </div>
      </td>
    </tr>
  );
}

function Status({ stage, file }: { stage: Stage; file: File }) {
  switch (stage.name) {
    case "waiting":
      return <Badge label="Waiting" Icon={Clock} />;
    case "failed":
      return <Badge label="Not scanned" Icon={CircleAlert} tone="block" />;
    case "stored":
      return (
        <>
          <JobBadge job={stage.job} />{" "}
          {stage.job.review !== "REVIEW_STATE_WAITING" && <ReviewBadge job={stage.job} />}
        </>
      );
    default: {
      const share = stage.doneBytes / Math.max(file.size, 1);
      return (
        <label class="meter">
          <progress value={share} /> {sentence(stage.name)} {number(100 * share)}%
        </label>
      );
    }
  }
}
