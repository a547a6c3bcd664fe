//! Prometheus metrics. Counters are this process's own. The queue's gauges are read from the ledger at each
//! scrape, so every coordinator shows the same.

use layerguard_protocol::v1::{DecisionKind, DeliveryOutcome, GetQueueStatusResponse, Verdict};
use layerguard_protocol::{from_duration, short_name};
use prometheus_client::encoding::text::{encode_eof, encode_registry};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Metric, Registry};

const PREFIX: &str = "layerguard";

type CounterByLabel = Family<[(&'static str, String); 1], Counter>;

pub(crate) struct Metrics {
    registry: Registry,
    pub jobs_accepted: Counter,
    pub upload_bytes: Counter,
    pub uploads_in_progress: Gauge,
    pub verdicts_reused: Counter,
    pub tasks_completed: Counter,
    pub tasks_failed: Counter,
    pub leases_expired: Counter,
    pub merges: Counter,
    pub objects_deleted: Counter,
    jobs_finished: CounterByLabel,
    job_duration: Histogram,
    decisions: CounterByLabel,
    deliveries: CounterByLabel,
    refusals: CounterByLabel,
    upkeep_failures: CounterByLabel,
}

fn add<M: Metric + Clone + Default>(registry: &mut Registry, name: &str, help: &str) -> M {
    let metric = M::default();
    registry.register(name, help, metric.clone());
    metric
}

impl Metrics {
    pub(crate) fn new() -> Self {
        let mut registry = Registry::with_prefix(PREFIX);
        let job_duration = Histogram::new(exponential_buckets(0.05, 2.0, 16));
        registry.register("job_duration_seconds", "From acceptance to verdict", job_duration.clone());
        let all = &mut registry;
        Self {
            jobs_accepted: add(all, "jobs_accepted", "Submissions that became jobs"),
            upload_bytes: add(all, "upload_bytes", "Bytes received in uploads"),
            uploads_in_progress: add(all, "uploads_in_progress", "Uploads being received"),
            verdicts_reused: add(
                all,
                "verdicts_reused",
                "Jobs that took their verdict from another job's scan",
            ),
            tasks_completed: add(all, "tasks_completed", "Results accepted from workers"),
            tasks_failed: add(all, "tasks_failed", "Tries that ended in a failure"),
            leases_expired: add(all, "leases_expired", "Tasks taken back from silent or overdue workers"),
            merges: add(all, "merges", "Merges of Parquet files"),
            objects_deleted: add(all, "objects_deleted", "Objects deleted from the store"),
            jobs_finished: add(all, "jobs_finished", "Jobs that got a verdict"),
            decisions: add(all, "decisions", "Decisions that reviewers made"),
            deliveries: add(all, "deliveries", "Transfers to print hosts that the gateway saw to their end"),
            refusals: add(all, "refusals", "Calls that were refused or failed"),
            upkeep_failures: add(all, "upkeep_failures", "Rounds of background work that failed"),
            job_duration,
            registry,
        }
    }

    pub(crate) fn job_finished(&self, verdict: Verdict, seconds: f64) {
        let verdict = short_name(verdict.as_str_name(), "VERDICT_");
        self.jobs_finished.get_or_create(&[("verdict", verdict)]).inc();
        self.job_duration.observe(seconds);
    }

    pub(crate) fn decided(&self, kind: DecisionKind) {
        self.decisions.get_or_create(&[("kind", short_name(kind.as_str_name(), "DECISION_KIND_"))]).inc();
    }

    pub(crate) fn delivered(&self, outcome: DeliveryOutcome) {
        let outcome = short_name(outcome.as_str_name(), "DELIVERY_OUTCOME_");
        self.deliveries.get_or_create(&[("outcome", outcome)]).inc();
    }

    pub(crate) fn refused(&self, cause: &str) {
        self.refusals.get_or_create(&[("cause", cause.to_owned())]).inc();
    }

    pub(crate) fn upkeep_failed(&self, chore: &str) {
        self.upkeep_failures.get_or_create(&[("chore", chore.to_owned())]).inc();
    }

    /// Without the ledger the queue's gauges are left out, since zeros would scale the workers down.
    pub(crate) fn render(&self, queue: Option<&GetQueueStatusResponse>) -> String {
        let mut gauges = Registry::with_prefix(PREFIX);
        let mut gauge =
            |name, help, value: u64| gauges.register(name, help, ConstGauge::new(value.cast_signed()));
        gauge("ledger_up", "1 if the ledger answered this scrape", queue.is_some().into());
        if let Some(queue) = queue {
            let oldest = from_duration(queue.oldest_job_age).unwrap_or_default();
            gauge("queue_depth", "Tasks that wait or are leased", queue.waiting_tasks + queue.leased_tasks);
            gauge("tasks_waiting", "Tasks that no worker holds", queue.waiting_tasks);
            gauge("tasks_leased", "Tasks that workers hold", queue.leased_tasks);
            gauge("jobs_queued", "Jobs that no worker has started", queue.queued_jobs);
            gauge("jobs_running", "Jobs that have started and not ended", queue.running_jobs);
            gauge("jobs_dead", "Dead jobs that have not been retried", queue.dead_jobs);
            gauge("oldest_job_age_seconds", "The age of the oldest job that has not ended", oldest.as_secs());
            let longest = from_duration(queue.oldest_review_age).unwrap_or_default();
            gauge("reviews_waiting", "Flagged files that wait for a decision", queue.waiting_reviews);
            gauge("oldest_review_age_seconds", "The longest that one of them has waited", longest.as_secs());
            gauge("workers", "Workers heard from in the last minute", queue.workers.len() as u64);
            gauge("lake_files", "Parquet files that SQL reads", queue.lake_files);
        }
        let mut text = String::new();
        encode_registry(&mut text, &self.registry)
            .and_then(|()| encode_registry(&mut text, &gauges))
            .and_then(|()| encode_eof(&mut text))
            .expect("writing to a string cannot fail");
        text
    }
}
