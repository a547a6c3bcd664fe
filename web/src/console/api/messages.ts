// What the pages use of the messages in `proto/`, in Protobuf's JSON mapping.

/** RFC 3339. */
export type Timestamp = string;
/** Seconds, followed by "s". */
export type Duration = string;

export type Role = `ROLE_${"SUBMIT" | "READ" | "REVIEW" | "ADMIN" | "WORKER" | "GATEWAY"}`;
export type ApiVerdict = `VERDICT_${"UNSPECIFIED" | "PASS" | "REVIEW" | "BLOCK" | "ERROR"}`;
export type JobState = `JOB_STATE_${"QUEUED" | "RUNNING" | "FINISHED" | "CANCELLED"}`;
export type ReviewState =
  `REVIEW_STATE_${"UNSPECIFIED" | "WAITING" | "RELEASED" | "REJECTED" | "PASSED_LATER"}`;
export type DecisionKind = `DECISION_KIND_${"RELEASE" | "REJECT" | "REVOKE" | "LAPSE"}`;
export type Alarm = `ALARM_${"UNSPECIFIED" | "TRUE" | "FALSE"}`;
export type ClearanceReason =
  `CLEARANCE_REASON_${"PASSED" | "NOT_PASSED" | "PENDING" | "STALE" | "NEVER_SCANNED" | "RELEASED" | "REJECTED"}`;

export interface Finding {
  class: string;
  layer?: number;
  firstLine: number;
  lastLine: number;
  score: number;
  message: string;
  found: string;
  severity: ApiVerdict;
}

export interface Plate {
  number?: number;
  verdict: ApiVerdict;
  layers: number;
  slicer: string;
  findings: Finding[];
}

export interface Decision {
  id: string;
  kind: DecisionKind;
  jobId: string;
  reviewer: string;
  reason: string;
  alarm: Alarm;
  decidedAt: Timestamp;
}

export interface Job {
  id: string;
  state: JobState;
  verdict: ApiVerdict;
  error: string;
  /** Empty in lists. */
  plates: Plate[];
  fileName: string;
  sizeBytes: number;
  sha256: string;
  printer: string;
  orderId: string;
  labels: Record<string, string>;
  modelVersion: string;
  device: string;
  reused: boolean;
  dead: boolean;
  sourceJobId: string;
  submittedAt: Timestamp;
  finishedAt?: Timestamp;
  submitter: string;
  review: ReviewState;
  decision?: Decision;
}

export interface JobFilter {
  state?: string;
  verdict?: string;
  review?: string;
  printer?: string;
  orderId?: string;
  sha256?: string;
  submitter?: string;
  fileNameContains?: string;
  labels?: Record<string, string>;
  submittedAfter?: Timestamp;
  submittedBefore?: Timestamp;
  dead?: boolean;
}

export interface Clearance {
  cleared: boolean;
  reason: ClearanceReason;
}

export interface Delivery {
  id: string;
  printer: string;
  host: string;
  fileName: string;
  outcome: `DELIVERY_OUTCOME_${"DELIVERED" | "FAILED" | "UNCONFIRMED"}`;
  /** Absent if the host was asked to start, and gave no clear answer. */
  started?: boolean;
  detail: string;
  decisionId: string;
  deliveredAt: Timestamp;
}

export interface QueueEntry {
  job: Job;
  waitingSince: Timestamp;
  ownSubmission: boolean;
}

export interface QueueStatus {
  queuedJobs: number;
  runningJobs: number;
  deadJobs: number;
  waitingTasks: number;
  leasedTasks: number;
  oldestJobAge?: Duration;
  waitingReviews: number;
  oldestReviewAge?: Duration;
  workers: { id: string; engine: string; device: string; leasedTasks: number; seenAt: Timestamp }[];
}

export interface Session {
  caller: { token: { name: string; roles: Role[]; printers: string[] }; printers: string[] };
  builtinPrinters: string[];
  uploadBytes: number;
  version: string;
}

export interface Rows {
  columns: { name: string; isNumber: boolean }[];
  rows: (string | null)[][];
  hasMore: boolean;
}

type Empty = Record<string, never>;
type PageWanted = { pageSize?: number; pageToken?: string };
type Paged = { nextPageToken: string };

/** The request and the reply of each call. */
export interface Calls {
  "sign-in": [{ token: string }, { key: string }];
  "sign-out": [Empty, Empty];
  session: [Empty, Session];
  sql: [{ query: string }, Rows];
  GetJob: [{ jobId: string }, { job: Job }];
  CancelJob: [{ jobId: string }, { job: Job }];
  ListJobs: [PageWanted & { filter: JobFilter }, Paged & { jobs: Job[] }];
  CheckClearance: [{ sha256: string; printer: string }, Clearance];
  ListReviewQueue: [PageWanted & { printer?: string }, Paged & { entries: QueueEntry[]; total: number }];
  ListDecisions: [PageWanted & { jobId: string }, Paged & { decisions: Decision[] }];
  Decide: [
    { jobId: string; kind: DecisionKind; reason: string; alarm?: Alarm; revokedDecisionId?: string },
    { job: Job },
  ];
  ListDeliveries: [{ jobId: string }, { deliveries: Delivery[]; queued: boolean }];
  GetServiceStatus: [Empty, { queue: QueueStatus }];
}
