//! What a CSV header says: which column holds what, and in which unit.

use super::Fault;

/// A column's place, and the factor that brings it to seconds or µT if its header gives a unit.
#[derive(Clone, Debug)]
pub struct Column {
    pub index: usize,
    pub name: String,
    pub scale: Option<f64>,
}

/// Units and words that give away another sensor's export.
const OTHER_SENSORS: [(&[&str], &str); 4] = [
    (&["acceleration", "accelerometer", "accel", "acc", "gravity", "totalacceleration"], "the accelerometer"),
    (&["gyroscope", "gyro", "rotation", "rad"], "the gyroscope"),
    (&["qw", "quaternion", "orientation", "yaw"], "the orientation sensor"),
    (&["dbfs", "microphone"], "the sound level meter"),
];

pub struct Header {
    /// Each cell as written, and as lower-case words.
    cells: Vec<(String, Vec<String>)>,
}

impl Header {
    pub fn new<'a>(cells: impl Iterator<Item = &'a str>) -> Self {
        Self { cells: cells.map(|cell| (cell.to_owned(), words(cell))).collect() }
    }

    pub fn len(&self) -> usize {
        self.cells.len()
    }

    /// Sensor Logger has both an epoch time and the seconds elapsed, and the second needs no guess at its unit.
    pub fn time(&self) -> Option<Column> {
        let index = self.find(|words| has(words, &["elapsed"])).or_else(|| {
            self.find(|words| has(words, &["time", "timestamp", "zeit", "seconds"]) || starts(words, "t"))
        })?;
        Some(self.column(index, |word| match word {
            "s" | "sec" | "secs" | "second" | "seconds" => Some(1.0),
            "ms" | "millis" | "milliseconds" => Some(1e-3),
            "us" | "microseconds" => Some(1e-6),
            "ns" | "nanos" | "nanoseconds" => Some(1e-9),
            "min" | "minutes" => Some(60.0),
            _ => None,
        }))
    }

    /// The x, y and z of the field.
    pub fn field(&self) -> Result<Vec<Column>, Fault> {
        let axis = |axis: &str| {
            let is_magnetic = |words: &[String]| {
                let is_named =
                    words.iter().any(|word| word.starts_with("mag") || microteslas(word).is_some());
                let short = ["b", "m", "mag"].map(|prefix| format!("{prefix}{axis}"));
                (is_named && has(words, &[axis])) || short.iter().any(|name| starts(words, name))
            };
            let index = self.find(is_magnetic).or_else(|| self.find(|words| words == [axis]))?;
            Some(self.column(index, microteslas))
        };
        ["x", "y", "z"].into_iter().map(axis).collect::<Option<_>>().ok_or_else(|| {
            let other = self.cells.iter().find_map(|(name, _)| other_sensor(name));
            other.map_or(Fault::NoColumns("the field's x, y and z"), Fault::WrongSensor)
        })
    }

    /// The x, y, z and w of a quaternion. Bare names count only where no field could be meant by them.
    pub fn quaternion(&self, is_alone: bool) -> Option<Vec<Column>> {
        let part = |part: &str| {
            let is_named = |words: &[String]| {
                starts(words, &format!("q{part}"))
                    || (has(words, &[part]) && has(words, &["q", "quat", "quaternion", "orientation"]))
            };
            let index = self.find(is_named).or_else(|| self.find(|words| is_alone && words == [part]))?;
            Some(self.column(index, |_| None))
        };
        ["x", "y", "z", "w"].into_iter().map(part).collect()
    }

    fn find(&self, matches: impl Fn(&[String]) -> bool) -> Option<usize> {
        self.cells.iter().position(|(_, words)| matches(words))
    }

    fn column(&self, index: usize, unit: impl Fn(&str) -> Option<f64>) -> Column {
        let (name, words) = &self.cells[index];
        Column { index, name: name.clone(), scale: words.iter().find_map(|word| unit(word)) }
    }
}

/// The sensor that a header or a file's name speaks of, unless that is the magnetometer.
pub fn other_sensor(name: &str) -> Option<&'static str> {
    let words = words(name);
    let is_magnetic = words.iter().any(|word| word.starts_with("mag"));
    OTHER_SENSORS.iter().find(|(signs, _)| !is_magnetic && has(&words, signs)).map(|&(_, sensor)| sensor)
}

fn microteslas(unit: &str) -> Option<f64> {
    match unit {
        "ut" | "microtesla" => Some(1.0),
        "nt" => Some(1e-3),
        "mt" => Some(1e3),
        "tesla" => Some(1e6),
        "gauss" => Some(100.0),
        "mg" | "mgauss" | "milligauss" => Some(0.1),
        _ => None,
    }
}

/// A spreadsheet that saves in a Windows code page leaves the micro sign undecodable.
fn words(text: &str) -> Vec<String> {
    let plain = text.replace(['µ', 'μ', char::REPLACEMENT_CHARACTER], "u").to_lowercase();
    plain
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(Into::into)
        .collect()
}

fn has(words: &[String], any_of: &[&str]) -> bool {
    words.iter().any(|word| any_of.contains(&word.as_str()))
}

fn starts(words: &[String], first: &str) -> bool {
    words.first().is_some_and(|word| word == first)
}
