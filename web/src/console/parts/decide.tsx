// Releasing, rejecting and revoking.

import { signal } from "@preact/signals";
import { Ban, Stamp, Undo2 } from "lucide-preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import { announceChange } from "../api/changes.ts";
import { call, sessionKey } from "../api/client.ts";
import { useLive, useTask } from "../api/hooks.ts";
import type { Alarm, Job } from "../api/messages.ts";
import { useSession } from "../session.ts";
import { Findings } from "./findings.tsx";
import { Field, focusHeading } from "./page.tsx";
import { Await, Failure } from "./states.tsx";
import { FileName, Printer } from "./text.tsx";
import { notify } from "./toast.tsx";

const ACTIONS = {
  DECISION_KIND_RELEASE: {
    verb: "Release",
    done: "Released",
    Icon: Stamp,
    effect: "These bytes may then print on this printer, until a rescan finds something new.",
  },
  DECISION_KIND_REJECT: {
    verb: "Reject",
    done: "Rejected",
    Icon: Ban,
    effect: "These bytes may not print on this printer, whatever a later scan says.",
  },
  DECISION_KIND_REVOKE: {
    verb: "Revoke",
    done: "Revoked the decision on",
    Icon: Undo2,
    effect: "The decision stops counting. A file that was already delivered stays on its printer.",
  },
};
type Kind = keyof typeof ACTIONS;

const ALARMS: [Alarm, string, string][] = [
  ["ALARM_TRUE", "True alarm", "What the scan reports is really in the file."],
  ["ALARM_FALSE", "False alarm", "The scan is mistaken."],
];

/** The job as the reviewer saw it. A live list may have moved on to a later one, with other findings. */
const pending = signal<{ job: Job; kind: Kind } | null>(null);
sessionKey.subscribe(() => {
  pending.value = null;
});

export function DecisionButtons({ job, isOwn }: { job: Job; isOwn: boolean }) {
  const noteId = useId();
  if (!useSession().may.decide) return null;
  const button = (kind: Kind, isBarred = false) => {
    const { verb, Icon } = ACTIONS[kind];
    const open = () => {
      pending.value = { job, kind };
    };
    return (
      <button
        type="button"
        class="button"
        disabled={isBarred}
        aria-describedby={isBarred ? noteId : undefined}
        onClick={open}
      >
        <Icon size={16} aria-hidden="true" />
        {verb}
      </button>
    );
  };
  if (job.review === "REVIEW_STATE_RELEASED" || job.review === "REVIEW_STATE_REJECTED") {
    return button("DECISION_KIND_REVOKE");
  }
  if (job.review !== "REVIEW_STATE_WAITING") return null;
  return (
    <>
      {isOwn && (
        <small class="muted" id={noteId}>
          You cannot release your own file
        </small>
      )}
      {button("DECISION_KIND_RELEASE", isOwn)}
      {button("DECISION_KIND_REJECT")}
    </>
  );
}

export function DecisionDialog() {
  return pending.value && <Dialog {...pending.value} />;
}

function Dialog({ job, kind }: { job: Job; kind: Kind }) {
  const { verb, done, Icon, effect } = ACTIONS[kind];
  const isRevocation = kind === "DECISION_KIND_REVOKE";
  const dialog = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  const scanned = useLive((signal) => call("GetJob", { jobId: job.id }, signal));
  const decision = useTask<void>();
  useLayoutEffect(() => dialog.current?.showModal(), []);

  function submit(event: SubmitEvent) {
    event.preventDefault();
    const form = new FormData(event.currentTarget as HTMLFormElement);
    const grounds = isRevocation
      ? { revokedDecisionId: job.decision?.id }
      : { alarm: form.get("alarm") as Alarm };
    decision.run(async () => {
      await call("Decide", { jobId: job.id, kind, reason: form.get("reason") as string, ...grounds }).finally(
        announceChange,
      );
      dialog.current?.close();
      // The button that opened the dialog is about to go.
      focusHeading();
      notify(`${done} ${job.fileName}`);
    });
  }

  const forget = () => {
    pending.value = null;
  };
  return (
    <dialog ref={dialog} class="card decision" aria-labelledby={titleId} onClose={forget}>
      <form onSubmit={submit}>
        <div>
          <h2 id={titleId}>
            {verb} {isRevocation && "the decision on "}
            <FileName of={job} />
          </h2>
          <p class="muted">
            Printer: <Printer name={job.printer} />. {effect}
          </p>
        </div>
        {!isRevocation && (
          <>
            <div class="card">
              <Await live={scanned}>{({ job }) => <Findings job={job} isBrief />}</Await>
            </div>
            <fieldset>
              <legend>Was the scan right?</legend>
              {ALARMS.map(([alarm, name, meaning]) => (
                <label>
                  <input type="radio" name="alarm" value={alarm} required />
                  <strong>{name}</strong>
                  <span class="muted">{meaning}</span>
                </label>
              ))}
            </fieldset>
          </>
        )}
        <Field label="Reason, kept for good with your token's name">
          {(id) => <textarea id={id} name="reason" rows={3} required />}
        </Field>
        {decision.error && <Failure error={decision.error} />}
        <div class="row end">
          <button type="button" class="button" onClick={() => dialog.current?.close()}>
            Cancel
          </button>
          <button type="submit" class="button primary" aria-busy={decision.isBusy}>
            <Icon size={16} aria-hidden="true" />
            {verb}
          </button>
        </div>
      </form>
    </dialog>
  );
}
