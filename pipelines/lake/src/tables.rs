//! The columns of each table. `docs/lake.md` says what they mean.
//!
//! Integers are signed, so that subtraction in SQL does not wrap.

use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;

use arrow::array::{
    ArrayRef, BooleanArray, Date32Array, Float64Array, Int64Array, MapBuilder, StringArray, StringBuilder,
    TimestampMicrosecondArray,
};
use arrow::datatypes::{Date32Type, SchemaRef};
use arrow::record_batch::RecordBatch;
use chrono::{DateTime, NaiveDate, Utc};
use layerguard_detect::{Class, Finding, LayerReport, Report};
use serde::{Deserialize, Serialize};

use crate::job::Job;
use crate::record::Record;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Table {
    Jobs,
    Layers,
    Findings,
    Decisions,
    Deliveries,
}

/// What the tables' rows are made from.
#[derive(Clone, Copy, Default)]
pub(crate) struct Contents<'a> {
    pub jobs: &'a [Job],
    pub records: &'a [Record],
}

impl Table {
    pub const ALL: [Self; 5] = [Self::Jobs, Self::Layers, Self::Findings, Self::Decisions, Self::Deliveries];
    /// The tables that a scan fills.
    pub const OF_SCANS: [Self; 3] = [Self::Jobs, Self::Layers, Self::Findings];

    pub fn name(self) -> &'static str {
        match self {
            Self::Jobs => "jobs",
            Self::Layers => "layers",
            Self::Findings => "findings",
            Self::Decisions => "decisions",
            Self::Deliveries => "deliveries",
        }
    }

    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|table| table.name() == name)
    }

    pub fn schema(self) -> SchemaRef {
        self.rows(Contents::default()).schema()
    }

    pub(crate) fn rows(self, Contents { jobs, records }: Contents) -> RecordBatch {
        match self {
            Self::Jobs => job_rows(jobs),
            Self::Layers => layer_rows(jobs),
            Self::Findings => finding_rows(jobs),
            Self::Decisions => decision_rows(records),
            Self::Deliveries => delivery_rows(records),
        }
    }
}

fn job_rows(jobs: &[Job]) -> RecordBatch {
    Columns::of(jobs.iter().map(|job| (&*job.id, job.day(), job)))
        .time("submitted_at", |job| job.submitted_at)
        .time("started_at", |job| job.started_at)
        .time("finished_at", |job| job.finished_at)
        .real("scan_duration_s", |job| Some((job.finished_at - job.started_at).as_seconds_f64()))
        .text("path", |job| Some(job.path.to_string_lossy()))
        .text("file_name", |job| Some(last_part(&job.path)))
        .integer("size_bytes", |job| job.reports.worst().size_bytes)
        .text("sha256", |job| job.reports.worst().sha256.as_ref())
        .text("verdict", |job| Some(job.reports.worst().verdict.as_str()))
        .text("error", |job| job.reports.worst().error.as_ref())
        .integer("plate_count", |job| Some(job.reports.len() as u64))
        .integer("layer_count", |job| Some(job.reports.layer_count() as u64))
        .integer("finding_count", |job| Some(job.reports.finding_count() as u64))
        .real("filament_mm", |job| Some(job.reports.iter().map(|report| report.filament_mm).sum()))
        .text("slicer", |job| job.reports.worst().slicer.as_ref())
        .text("printer", |job| job.printer.as_ref())
        .text("order_id", |job| job.order_id.as_ref())
        .add("labels", labels(jobs))
        .text("config_digest", |job| Some(&job.config_digest))
        .text("model_version", |job| Some(&job.model_version))
        .text("device", |job| Some(&job.device))
        .text("submitter", |job| job.submitter.as_ref())
        .finish()
}

fn layer_rows(jobs: &[Job]) -> RecordBatch {
    let mut columns = Columns::<LayerReport>::of_plates(jobs, |report| &report.layers)
        .place(|layer| (Some(layer.layer), layer.lines))
        .decimal("z_mm", |layer| Some(layer.z_mm))
        .decimal("thickness_mm", |layer| Some(layer.thickness_mm))
        .decimal("duration_s", |layer| Some(layer.duration_s))
        .decimal("filament_mm", |layer| Some(layer.filament_mm))
        .decimal("printed_mm", |layer| Some(layer.printed_mm))
        .decimal("travel_mm", |layer| Some(layer.travel_mm))
        .decimal("nozzle_temp_c", |layer| layer.nozzle_temp_c)
        .decimal("bed_temp_c", |layer| layer.bed_temp_c)
        .decimal("fan_percent", |layer| Some(layer.fan_percent));
    for (index, class) in Class::SABOTAGE.into_iter().enumerate() {
        columns = columns.decimal(&format!("{}_score", class.as_str()), |layer| Some(layer.scores[index]));
    }
    columns.finish()
}

fn finding_rows(jobs: &[Job]) -> RecordBatch {
    let mut columns = Columns::<Finding>::of_plates(jobs, |report| &report.findings)
        .place(|finding| (finding.layer, finding.lines))
        .text("class", |finding| Some(finding.class.as_str()))
        .text("severity", |finding| Some(finding.severity.as_str()))
        .text("rule", |finding| finding.rule.as_ref())
        .decimal("score", |finding| Some(finding.score))
        .text("message", |finding| Some(&finding.message))
        .text("expected", |finding| Some(&finding.expected))
        .text("found", |finding| Some(&finding.found));
    for (axis, name) in ["x_mm", "y_mm", "z_mm"].into_iter().enumerate() {
        columns = columns.decimal(name, |finding| Some(finding.position_mm?[axis]));
    }
    columns.finish()
}

fn decision_rows(records: &[Record]) -> RecordBatch {
    let decisions = records.iter().filter_map(|record| match record {
        Record::Decision(decision) => Some((&*decision.job_id, record.day(), decision)),
        Record::Delivery(_) => None,
    });
    Columns::of(decisions)
        .text("decision_id", |decision| Some(&decision.id))
        .integer("decision_number", |decision| Some(decision.number))
        .time("decided_at", |decision| decision.decided_at)
        .text("decision", |decision| Some(&decision.kind))
        .text("reviewer", |decision| decision.reviewer.as_ref())
        .text("reason", |decision| Some(&decision.reason))
        .flag("true_alarm", |decision| decision.true_alarm)
        .text("ended_decision_id", |decision| decision.ended_decision_id.as_ref())
        .text("printer", |decision| if_given(&decision.printer))
        .text("file_name", |decision| Some(last_part(Path::new(&decision.file_name))))
        .text("sha256", |decision| Some(&decision.sha256))
        .text("verdict", |decision| Some(&decision.verdict))
        .text("submitter", |decision| if_given(&decision.submitter))
        .finish()
}

fn delivery_rows(records: &[Record]) -> RecordBatch {
    let deliveries = records.iter().filter_map(|record| match record {
        Record::Delivery(delivery) => Some((&*delivery.job_id, record.day(), delivery)),
        Record::Decision(_) => None,
    });
    Columns::of(deliveries)
        .text("delivery_id", |delivery| Some(&delivery.id))
        .time("delivered_at", |delivery| delivery.delivered_at)
        .text("printer", |delivery| if_given(&delivery.printer))
        .text("host", |delivery| Some(&delivery.host))
        .text("file_name", |delivery| Some(&delivery.file_name))
        .text("sha256", |delivery| Some(&delivery.sha256))
        .integer("size_bytes", |delivery| Some(delivery.size_bytes))
        .text("submitter", |delivery| if_given(&delivery.submitter))
        .text("cleared_by", |delivery| Some(&delivery.cleared_by))
        .text("decision_id", |delivery| delivery.decision_id.as_ref())
        .text("outcome", |delivery| Some(&delivery.outcome))
        .flag("started", |delivery| delivery.started)
        .text("detail", |delivery| delivery.detail.as_ref())
        .finish()
}

fn if_given(text: &str) -> Option<&str> {
    (!text.is_empty()).then_some(text)
}

fn last_part(path: &Path) -> Cow<'_, str> {
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy()
}

fn labels(jobs: &[Job]) -> ArrayRef {
    let mut labels = MapBuilder::new(None, StringBuilder::new(), StringBuilder::new());
    for job in jobs {
        labels.keys().extend(job.labels.keys().map(Some));
        labels.values().extend(job.labels.values().map(Some));
        labels.append(true).expect("a map has as many values as keys");
    }
    Arc::new(labels.finish())
}

/// Builds a table one column at a time, so that a column's name, type and value stand on one line.
struct Columns<'a, Row> {
    rows: Vec<&'a Row>,
    columns: Vec<(String, ArrayRef)>,
}

impl<'a, Row> Columns<'a, Row> {
    /// Starts with the two columns that every table has.
    fn of(rows: impl Iterator<Item = (&'a str, NaiveDate, &'a Row)>) -> Self {
        let (ids, days, rows): (Vec<_>, Vec<_>, _) = rows.collect();
        let ids = StringArray::from(ids);
        let days = Date32Array::from_iter_values(days.into_iter().map(Date32Type::from_naive_date));
        Self { rows, columns: Vec::new() }.add("job_id", Arc::new(ids)).add("day", Arc::new(days))
    }

    /// For rows that belong to a plate. It is never null, which would drop the row from a join on it.
    fn of_plates(jobs: &'a [Job], rows_of: fn(&'a Report) -> &'a [Row]) -> Self {
        let reports = || jobs.iter().flat_map(|job| job.reports.iter().map(move |report| (job, report)));
        let plates: Int64Array = reports()
            .flat_map(|(_, report)| {
                std::iter::repeat_n(i64::from(report.plate.unwrap_or(1)), rows_of(report).len())
            })
            .collect();
        Self::of(
            reports()
                .flat_map(|(job, report)| rows_of(report).iter().map(move |row| (&*job.id, job.day(), row))),
        )
        .add("plate", Arc::new(plates))
    }

    fn add(mut self, name: &str, values: ArrayRef) -> Self {
        self.columns.push((name.to_owned(), values));
        self
    }

    fn collect<Value, Array>(self, name: &str, value: impl Fn(&'a Row) -> Value) -> Self
    where
        Array: FromIterator<Value> + arrow::array::Array + 'static,
    {
        let values: Array = self.rows.iter().map(|row| value(row)).collect();
        self.add(name, Arc::new(values))
    }

    fn text<Text: AsRef<str>>(self, name: &str, value: fn(&'a Row) -> Option<Text>) -> Self {
        self.collect::<_, StringArray>(name, value)
    }

    fn integer(self, name: &str, value: impl Fn(&Row) -> Option<u64>) -> Self {
        self.collect::<_, Int64Array>(name, |row| value(row).map(u64::cast_signed))
    }

    fn flag(self, name: &str, value: impl Fn(&Row) -> Option<bool>) -> Self {
        self.collect::<_, BooleanArray>(name, value)
    }

    fn real(self, name: &str, value: impl Fn(&Row) -> Option<f64>) -> Self {
        self.collect::<_, Float64Array>(name, value)
    }

    /// Widens through the shortest decimal form: a plain cast would make `z_mm = 0.2` match nothing.
    fn decimal(self, name: &str, value: impl Fn(&Row) -> Option<f32>) -> Self {
        self.real(name, |row| value(row)?.to_string().parse().ok())
    }

    fn time(self, name: &str, value: fn(&Row) -> DateTime<Utc>) -> Self {
        let micros = self.rows.iter().map(|row| value(row).timestamp_micros());
        let times = TimestampMicrosecondArray::from_iter_values(micros).with_timezone("UTC");
        self.add(name, Arc::new(times))
    }

    fn place(self, layer_and_lines: fn(&Row) -> (Option<u32>, [u64; 2])) -> Self {
        self.integer("layer", |row| layer_and_lines(row).0.map(u64::from))
            .integer("first_line", |row| Some(layer_and_lines(row).1[0]))
            .integer("last_line", |row| Some(layer_and_lines(row).1[1]))
    }

    /// Every column is nullable, so that a file written before a column was added still fits the schema.
    fn finish(self) -> RecordBatch {
        let columns = self.columns.into_iter().map(|(name, values)| (name, values, true));
        RecordBatch::try_from_iter_with_nullable(columns).expect("every column has a value for every row")
    }
}
