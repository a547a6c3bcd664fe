//! Splits one line into its code and its words.

use crate::Doubt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Code<'a> {
    /// Nothing, or only a comment.
    Blank,
    G(u32),
    M(u32),
    T(u32),
    /// A macro, an extended command or a dotted code: `START_PRINT`, `SET_FAN_SPEED`, `M620.1`.
    Named(&'a [u8]),
    Unreadable,
}

/// A letter, in upper case, and the number after it if there is one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Word {
    pub letter: u8,
    pub value: Option<f64>,
}

#[derive(Clone, Copy, Debug)]
pub struct Command<'a> {
    pub code: Code<'a>,
    arguments: &'a [u8],
}

impl<'a> Command<'a> {
    #[inline]
    pub fn parse(line: &'a [u8]) -> Self {
        match line {
            [b'G', digit @ (b'0' | b'1'), b' ', arguments @ ..] => {
                Self { code: Code::G(u32::from(digit - b'0')), arguments }
            }
            _ => Self::parse_any(line),
        }
    }

    fn parse_any(line: &'a [u8]) -> Self {
        let line = without_line_number(line.trim_ascii_start());
        let (letter, rest) = match line {
            [] | [b';' | b'*', ..] => return Self { code: Code::Blank, arguments: &[] },
            [b'(', .., b')'] | [b'%'] => return Self { code: Code::Blank, arguments: &[] },
            [letter, rest @ ..] => (letter.to_ascii_uppercase(), rest),
        };
        if matches!(letter, b'G' | b'M' | b'T')
            && let Some((number, arguments)) = whole_number(rest.trim_ascii_start())
            && arguments.first() != Some(&b'.')
        {
            let code = match letter {
                b'G' => Code::G(number),
                b'M' => Code::M(number),
                _ => Code::T(number),
            };
            return Self { code, arguments };
        }
        let is_in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_.@?".contains(byte);
        let (name, arguments) = line.split_at(line.iter().take_while(is_in_name).count());
        let is_bare_move = b"XYZEF".contains(&letter) && decimal(rest).is_some();
        let is_name = (letter.is_ascii_alphabetic() || b"_@".contains(&letter)) && !is_bare_move;
        Self { code: if is_name { Code::Named(name) } else { Code::Unreadable }, arguments }
    }

    /// The words of a G or M code. The first error ends them.
    #[inline]
    pub fn words(&self) -> impl Iterator<Item = Result<Word, Doubt>> + use<'a> {
        Words(self.arguments)
    }

    pub fn has(&self, letter: u8) -> bool {
        self.words().flatten().any(|word| word.letter == letter)
    }

    pub fn value(&self, letter: u8) -> Option<f64> {
        self.words().flatten().find(|word| word.letter == letter)?.value
    }

    /// Fails unless each letter comes once, with a plain number or none.
    pub(crate) fn check_words(&self) -> Result<(), Doubt> {
        let add = |seen: u32, word: Result<Word, Doubt>| match 1 << (word?.letter - b'A') {
            bit if seen & bit == 0 => Ok(seen | bit),
            _ => Err(Doubt::RepeatedWord),
        };
        self.words().try_fold(0, add).map(drop)
    }

    /// What follows the code, without any comment.
    pub(crate) fn text(&self) -> &'a [u8] {
        &self.arguments[..memchr::memchr(b';', self.arguments).unwrap_or(self.arguments.len())]
    }

    /// The text of an extended command's `KEY=value` parameter.
    pub(crate) fn parameter(&self, key: &str) -> Option<&'a [u8]> {
        self.text().split(u8::is_ascii_whitespace).find_map(|pair| {
            let (name, value) = pair.split_at_checked(key.len())?;
            value.strip_prefix(b"=").filter(|_| name.eq_ignore_ascii_case(key.as_bytes()))
        })
    }

    pub(crate) fn numeric_parameter(&self, key: &str) -> Result<Option<f64>, Doubt> {
        match self.parameter(key).map(decimal) {
            None => Ok(None),
            Some(Some((value, []))) => Ok(Some(value)),
            Some(_) => Err(Doubt::BadValue),
        }
    }
}

struct Words<'a>(&'a [u8]);

impl Iterator for Words<'_> {
    type Item = Result<Word, Doubt>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let [letter, after_letter @ ..] = self.0.trim_ascii_start() else { return None };
        if !letter.is_ascii_alphabetic() {
            self.0 = &[];
            return (!matches!(letter, b';' | b'*')).then_some(Err(Doubt::BadValue));
        }
        let number = decimal(after_letter.trim_ascii_start());
        self.0 = number.map_or(after_letter, |(_, after_number)| after_number);
        // `F1e3` is an exponent to some firmwares and an E word to others.
        if matches!(self.0, [b'e', ..]) && letter.is_ascii_uppercase() {
            self.0 = &[];
            return Some(Err(Doubt::BadValue));
        }
        Some(Ok(Word { letter: letter.to_ascii_uppercase(), value: number.map(|(value, _)| value) }))
    }
}

fn without_line_number(line: &[u8]) -> &[u8] {
    match line {
        [b'N' | b'n', rest @ ..] => whole_number(rest).map_or(line, |(_, rest)| rest.trim_ascii_start()),
        _ => line,
    }
}

fn whole_number(text: &[u8]) -> Option<(u32, &[u8])> {
    let (digits, rest) = text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count());
    Some((str::from_utf8(digits).ok()?.parse().ok()?, rest))
}

/// A signed decimal and what follows it. A general float parser would take the `E` of `X1E5` for an exponent.
#[inline(always)]
fn decimal(text: &[u8]) -> Option<(f64, &[u8])> {
    const MAX_WHOLE_DIGITS: usize = 9;
    const POWERS_OF_TEN: [f64; 10] = [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9];

    let (sign, mut rest) = match text {
        [b'-', rest @ ..] => (-1.0, rest),
        [b'+', rest @ ..] => (1.0, rest),
        _ => (1.0, text),
    };
    let mut mantissa = 0_i64;
    let mut whole_digits = 0;
    while let [digit @ b'0'..=b'9', tail @ ..] = rest {
        if whole_digits == MAX_WHOLE_DIGITS {
            return None;
        }
        mantissa = mantissa * 10 + i64::from(digit - b'0');
        whole_digits += 1;
        rest = tail;
    }
    let mut fraction_digits = 0;
    if let [b'.', tail @ ..] = rest {
        rest = tail;
        while let [digit @ b'0'..=b'9', tail @ ..] = rest {
            if fraction_digits < POWERS_OF_TEN.len() - 1 {
                mantissa = mantissa * 10 + i64::from(digit - b'0');
                fraction_digits += 1;
            }
            rest = tail;
        }
    }
    (whole_digits + fraction_digits > 0)
        .then(|| (sign * mantissa as f64 / POWERS_OF_TEN[fraction_digits], rest))
}
