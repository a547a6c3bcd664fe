//! Conversions between the API's messages and the types that the rest of the program uses.

use std::collections::BTreeSet;
use std::ops::Range;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use chrono::{DateTime, SubsecRound, Utc};
use layerguard_detect::{Class, Finding, Offence, Report, Reports, Shape, Verdict};
use prost_types::Timestamp;
use serde::Deserialize;
use serde::de::value::{Error as NameError, StrDeserializer};

use crate::v1;

#[derive(Debug, thiserror::Error)]
pub enum ConvertError {
    #[error("the server sent no verdict, or one that this release does not know")]
    Verdict,
    #[error("the server sent the class {0:?}, which this release does not know")]
    Class(String),
}

pub fn to_timestamp(time: DateTime<Utc>) -> Timestamp {
    Timestamp { seconds: time.timestamp(), nanos: time.timestamp_subsec_nanos().cast_signed() }
}

/// `None` when the time is absent or out of range.
pub fn from_timestamp(time: Option<Timestamp>) -> Option<DateTime<Utc>> {
    time.and_then(|time| DateTime::from_timestamp(time.seconds, time.nanos.try_into().ok()?))
}

pub fn to_duration(duration: Duration) -> prost_types::Duration {
    duration.try_into().unwrap_or(prost_types::Duration { seconds: i64::MAX, nanos: 0 })
}

/// `None` when the duration is absent or negative.
pub fn from_duration(duration: Option<prost_types::Duration>) -> Option<Duration> {
    duration?.try_into().ok()
}

/// The union of two values of [`v1::Job::device`], such as `cpu+cuda`.
pub fn join_devices(some: &str, others: &str) -> String {
    let devices: BTreeSet<_> =
        some.split('+').chain(others.split('+')).filter(|name| !name.is_empty()).collect();
    Vec::from_iter(devices).join("+")
}

/// `pass` for `VERDICT_PASS` and the prefix `VERDICT_`.
pub fn short_name(value_name: &str, prefix: &str) -> String {
    value_name.trim_start_matches(prefix).to_lowercase()
}

/// The API sends what is absent as empty text.
pub fn if_given<Text: AsRef<str>>(text: Text) -> Option<Text> {
    (!text.as_ref().is_empty()).then_some(text)
}

impl From<Verdict> for v1::Verdict {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Pass => Self::Pass,
            Verdict::Review => Self::Review,
            Verdict::Block => Self::Block,
            Verdict::Error => Self::Error,
        }
    }
}

impl TryFrom<v1::Verdict> for Verdict {
    type Error = ConvertError;

    fn try_from(verdict: v1::Verdict) -> Result<Self, ConvertError> {
        match verdict {
            v1::Verdict::Pass => Ok(Self::Pass),
            v1::Verdict::Review => Ok(Self::Review),
            v1::Verdict::Block => Ok(Self::Block),
            v1::Verdict::Error => Ok(Self::Error),
            v1::Verdict::Unspecified => Err(ConvertError::Verdict),
        }
    }
}

impl From<&Finding> for v1::Finding {
    fn from(finding: &Finding) -> Self {
        Self {
            class: finding.class.as_str().to_owned(),
            layer: finding.layer,
            first_line: finding.lines[0],
            last_line: finding.lines[1],
            score: finding.score,
            message: finding.message.clone(),
            severity: v1::Verdict::from(finding.severity).into(),
            expected: finding.expected.clone(),
            found: finding.found.clone(),
            position: finding.position_mm.map(Into::into),
            rule: finding.rule.clone().unwrap_or_default(),
            offences: finding.offences.iter().cloned().map(Into::into).collect(),
            spans: finding
                .spans
                .iter()
                .map(|&[first_line, last_line]| v1::LineSpan { first_line, last_line })
                .collect(),
            shapes: finding.shapes.iter().cloned().map(Into::into).collect(),
        }
    }
}

impl From<[f32; 3]> for v1::Position {
    fn from([x_mm, y_mm, z_mm]: [f32; 3]) -> Self {
        Self { x_mm, y_mm, z_mm }
    }
}

impl From<v1::Position> for [f32; 3] {
    fn from(place: v1::Position) -> Self {
        [place.x_mm, place.y_mm, place.z_mm]
    }
}

impl From<Shape> for v1::Shape {
    fn from(Shape { rule, name, score, bounds_mm, picture }: Shape) -> Self {
        let [low, high] = bounds_mm.map(|corner| Some(corner.into()));
        let png = picture.and_then(|text| BASE64_STANDARD.decode(text).ok());
        Self { rule, name, score, low, high, picture_png: png.unwrap_or_default().into() }
    }
}

impl From<v1::Shape> for Shape {
    fn from(v1::Shape { rule, name, score, low, high, picture_png }: v1::Shape) -> Self {
        let bounds_mm = [low, high].map(|corner| corner.unwrap_or_default().into());
        Self { rule, name, score, bounds_mm, picture: if_given(BASE64_STANDARD.encode(picture_png)) }
    }
}

impl From<Offence> for v1::Offence {
    fn from(Offence { rule, line, severity, found }: Offence) -> Self {
        Self { rule, line, severity: v1::Verdict::from(severity).into(), found }
    }
}

impl TryFrom<v1::Offence> for Offence {
    type Error = ConvertError;

    fn try_from(offence: v1::Offence) -> Result<Self, ConvertError> {
        let severity = offence.severity().try_into()?;
        Ok(Self { rule: offence.rule, line: offence.line, severity, found: offence.found })
    }
}

impl TryFrom<v1::Finding> for Finding {
    type Error = ConvertError;

    fn try_from(finding: v1::Finding) -> Result<Self, ConvertError> {
        Ok(Self {
            class: Class::deserialize(StrDeserializer::<NameError>::new(&finding.class))
                .map_err(|_| ConvertError::Class(finding.class.clone()))?,
            severity: finding.severity().try_into()?,
            layer: finding.layer,
            lines: [finding.first_line, finding.last_line],
            score: finding.score,
            message: finding.message,
            expected: finding.expected,
            found: finding.found,
            position_mm: finding.position.map(Into::into),
            rule: if_given(finding.rule),
            offences: finding.offences.into_iter().map(TryInto::try_into).collect::<Result<_, _>>()?,
            spans: finding.spans.iter().map(|span| [span.first_line, span.last_line]).collect(),
            shapes: finding.shapes.into_iter().map(Into::into).collect(),
        })
    }
}

impl From<&Report> for v1::Plate {
    fn from(report: &Report) -> Self {
        Self {
            number: report.plate,
            verdict: v1::Verdict::from(report.verdict).into(),
            error: report.error.clone().unwrap_or_default(),
            layers: report.layers.len() as u32,
            filament_mm: report.filament_mm,
            slicer: report.slicer.clone().unwrap_or_default(),
            findings: report.findings.iter().map(Into::into).collect(),
        }
    }
}

impl From<Range<u64>> for v1::ByteRange {
    fn from(Range { start, end }: Range<u64>) -> Self {
        Self { start, end }
    }
}

impl From<v1::ByteRange> for Range<u64> {
    fn from(range: v1::ByteRange) -> Self {
        range.start..range.end
    }
}

impl v1::Job {
    pub fn has_ended(&self) -> bool {
        matches!(self.state(), v1::JobState::Finished | v1::JobState::Cancelled)
    }

    /// Gives the job the verdict of its worst plate. With no plate, nothing was scanned: that is an error.
    pub fn set_plates(&mut self, plates: Vec<v1::Plate>) {
        (self.verdict, self.error) = match plates.iter().rev().max_by_key(|plate| plate.verdict) {
            Some(worst) => (worst.verdict, worst.error.clone()),
            None => (v1::Verdict::Error.into(), "the file holds no toolpath".to_owned()),
        };
        self.plates = plates;
    }

    /// The job as the lake holds it, finishing now with these reports.
    pub fn into_rows(self, reports: Reports) -> layerguard_lake::Job {
        let now = Utc::now().trunc_subsecs(6);
        let submitted_at = from_timestamp(self.submitted_at).unwrap_or(now);
        let started_at = from_timestamp(self.started_at).unwrap_or(submitted_at);
        layerguard_lake::Job {
            id: self.id,
            submitted_at,
            started_at,
            // This machine's clock may be behind the ledger's.
            finished_at: now.max(started_at),
            path: self.file_name.into(),
            printer: if_given(self.printer),
            order_id: if_given(self.order_id),
            labels: self.labels,
            submitter: if_given(self.submitter),
            config_digest: self.config_digest,
            model_version: self.model_version,
            device: self.device,
            reports,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_is_as_bad_as_its_worst_plate() {
        let verdict_of = |verdicts: &[v1::Verdict]| {
            let mut job = v1::Job::default();
            let plate = |&verdict| v1::Plate { verdict: i32::from(verdict), ..Default::default() };
            job.set_plates(verdicts.iter().map(plate).collect());
            job.verdict()
        };
        use v1::Verdict::{Block, Error, Pass, Review};
        assert_eq!(verdict_of(&[Pass, Pass]), Pass);
        assert_eq!(verdict_of(&[Pass, Block, Review]), Block);
        assert_eq!(verdict_of(&[Error, Block]), Error);
        assert_eq!(verdict_of(&[]), Error);
    }
}
