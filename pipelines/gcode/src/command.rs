//! Splits one line into its code and its words.

use crate::Doubt;

pub(crate) const BACKSPACE: u8 = 0x08;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Code<'a> {
    /// Nothing, or only a comment, which may be in parentheses.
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
            [b'(' | b'%', ..] => return Self { code: Code::Blank, arguments: &[] },
            [letter, rest @ ..] => (letter.to_ascii_uppercase(), rest),
        };
        if matches!(letter, b'G' | b'M' | b'T')
            && let Some((number, arguments)) = whole_number(rest.trim_ascii_start())
            && arguments.first() != Some(&b'.')
        {
            let code = match letter {
                // Marlin would wrap it round to another code.
                _ if number > u32::from(u16::MAX) => Code::Unreadable,
                b'G' => Code::G(number),
                b'M' => Code::M(number),
                _ => Code::T(number),
            };
            return Self { code, arguments };
        }
        if let (b'T', [b'-', b'1', arguments @ ..]) = (letter, rest) {
            return Self { code: Code::Named(b"T-1"), arguments };
        }
        if let Some(length) = dotted_length(line) {
            return Self { code: Code::Named(&line[..length]), arguments: &line[length..] };
        }
        let is_in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_.@?".contains(byte);
        let (name, arguments) = line.split_at(line.iter().take_while(is_in_name).count());
        let is_bare_move = b"XYZEF".contains(&letter) && decimal(rest).is_some();
        let is_name = (letter.is_ascii_alphabetic() || b"_@".contains(&letter)) && !is_bare_move;
        Self { code: if is_name { Code::Named(name) } else { Code::Unreadable }, arguments }
    }

    /// The words of a G or M code, less what is in parentheses. The first error ends them.
    #[inline]
    pub fn words(&self) -> Words<'a> {
        Words { rest: self.arguments, is_plain: true }
    }

    pub fn has(&self, letter: u8) -> bool {
        self.words().flatten().any(|word| word.letter == letter)
    }

    pub fn value(&self, letter: u8) -> Option<f64> {
        self.words().flatten().find(|word| word.letter == letter)?.value
    }

    /// Every number that some firmware could take for `key`, which is a letter or the `KEY` of `KEY=value`.
    ///
    /// It reads through repeats, lists and faults, so that a limit cannot be slipped past.
    pub fn numbers(&self, key: &str) -> Vec<f64> {
        let text = self.text();
        let after_key: Vec<&[u8]> = match (self.is_numbered(), key.as_bytes()) {
            (true, [letter]) => (0..text.len())
                .filter(|&place| text[place].eq_ignore_ascii_case(letter))
                .map(|place| &text[place + 1..])
                .collect(),
            _ => self
                .parameters()
                .filter(|(name, _)| name.eq_ignore_ascii_case(key.as_bytes()))
                .map(|(_, value)| value)
                .collect(),
        };
        let mut numbers = Vec::new();
        for mut rest in after_key {
            loop {
                let start = rest.iter().take_while(|byte| b" \t=\"'".contains(byte)).count();
                let Some((number, tail)) = any_number(&rest[start..]) else { break };
                numbers.push(number);
                let [b':' | b',', tail @ ..] = tail else { break };
                rest = tail;
            }
        }
        numbers
    }

    /// Whether it is a G, M or T code, with or without a dot.
    pub fn is_numbered(&self) -> bool {
        match self.code {
            Code::Named(name) => dotted_length(name).is_some(),
            code => !matches!(code, Code::Blank | Code::Unreadable),
        }
    }

    /// Whether it runs something by name: a macro, an extended command, or a file that `M98` calls.
    pub fn is_macro(&self) -> bool {
        self.code == Code::M(98) || (matches!(self.code, Code::Named(_)) && !self.is_numbered())
    }

    /// Whether it is named like a command and not like a word of prose.
    pub(crate) fn has_command_name(&self) -> bool {
        let Code::Named(name) = self.code else { return false };
        name.contains(&b'_')
            || is_prusa_command(name)
            || matches!(name, [b'@', b'a'..=b'z' | b'A'..=b'Z', _, _, ..])
            || [b"PAUSE".as_slice(), b"RESTART"].iter().any(|word| name.eq_ignore_ascii_case(word))
    }

    /// A dotted code without its dot, which is what Marlin runs: `M104` for `M104.1`.
    pub fn base_code(&self) -> Code<'a> {
        match self.code {
            Code::Named(name) if self.is_numbered() => {
                Self::parse_any(&name[..memchr::memchr(b'.', name).unwrap_or(name.len())]).code
            }
            code => code,
        }
    }

    /// Fails unless each letter has one value, which is a plain number or none.
    pub(crate) fn check_words(&self) -> Result<(), Doubt> {
        let mut seen = [None; 26];
        self.words().try_for_each(|word| {
            let Word { letter, value } = word?;
            let earlier = seen[usize::from(letter - b'A')].replace(value);
            if earlier.is_none_or(|earlier| earlier == value) { Ok(()) } else { Err(Doubt::RepeatedWord) }
        })
    }

    /// What follows the code, without any comment.
    pub fn text(&self) -> &'a [u8] {
        &self.arguments[..memchr::memchr(b';', self.arguments).unwrap_or(self.arguments.len())]
    }

    /// An extended command's `KEY=value` pairs, up to Klipper's `#` comment or a checksum.
    pub fn parameters(&self) -> impl Iterator<Item = (&'a [u8], &'a [u8])> + use<'a> {
        let text = self.text();
        let text = &text[..memchr::memchr2(b'#', b'*', text).unwrap_or(text.len())];
        text.split(u8::is_ascii_whitespace).filter_map(|pair| {
            let equals = memchr::memchr(b'=', pair)?;
            Some((&pair[..equals], &pair[equals + 1..]))
        })
    }

    /// The last of a repeated key wins, as on Klipper.
    pub fn parameter(&self, key: &str) -> Option<&'a [u8]> {
        Some(self.parameters().filter(|(name, _)| name.eq_ignore_ascii_case(key.as_bytes())).last()?.1)
    }

    pub(crate) fn numeric_parameter(&self, key: &str) -> Result<Option<f64>, Doubt> {
        match self.parameter(key).map(decimal) {
            None => Ok(None),
            Some(Some((value, []))) => Ok(Some(value)),
            Some(_) => Err(Doubt::BadValue),
        }
    }
}

pub struct Words<'a> {
    rest: &'a [u8],
    /// Whether all so far was spelled as slicers spell it, so that no closer look is needed.
    pub(crate) is_plain: bool,
}

impl Iterator for Words<'_> {
    type Item = Result<Word, Doubt>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        if self.rest.is_empty() {
            return None;
        }
        if let Some(word) = self.next_plain() {
            return Some(Ok(word));
        }
        self.next_odd()
    }
}

impl Words<'_> {
    #[inline(always)]
    fn next_plain(&mut self) -> Option<Word> {
        let [letter @ b'A'..=b'Z', number @ ..] = self.rest else { return None };
        let (value, rest) = decimal(number)?;
        self.rest = match rest {
            [b' ', rest @ ..] => rest,
            [] | [b';', ..] => rest,
            _ => return None,
        };
        Some(Word { letter: *letter, value: Some(value) })
    }

    fn next_odd(&mut self) -> Option<Result<Word, Doubt>> {
        self.rest = &self.rest[self.rest.iter().take_while(|&&byte| byte == b' ').count()..];
        if let Some(word) = self.next_plain() {
            return Some(Ok(word));
        }
        let mut rest = std::mem::take(&mut self.rest);
        if let [] | [b';', ..] = rest {
            self.is_plain &= memchr::memchr2(0, BACKSPACE, rest).is_none();
            return None;
        }
        self.is_plain = false;
        while let [b'(', inside @ ..] = rest.trim_ascii_start() {
            rest = &inside[memchr::memchr2(b')', b';', inside)?..];
            rest = rest.strip_prefix(b")")?;
        }
        let (letter, after_letter) = match rest.trim_ascii_start() {
            [] | [b';' | b'*', ..] => return None,
            [letter, after_letter @ ..] if letter.is_ascii_alphabetic() => (letter, after_letter),
            [b'{' | b'[', ..] => return Some(Err(Doubt::Expression)),
            _ => return Some(Err(Doubt::BadValue)),
        };
        let number = decimal(after_letter.trim_ascii_start());
        let after = number.map_or(after_letter, |(_, after_number)| after_number);
        if number.is_some() && after.starts_with(b"e") && letter.is_ascii_uppercase() {
            return Some(Err(Doubt::Exponent));
        }
        self.rest = after;
        Some(Ok(Word { letter: letter.to_ascii_uppercase(), value: number.map(|(value, _)| value) }))
    }
}

/// Whether `text` starts with one of the commands that only Prusa's 8-bit firmware has: a D-code, or `PRUSA`.
pub(crate) fn is_prusa_command(text: &[u8]) -> bool {
    match text.strip_prefix(b"D").and_then(whole_number) {
        // Anything else is likelier to be a colour, as in `#D32F2F`.
        Some((number, rest)) => number < 100 && matches!(rest, [] | [b' ', ..] | [b'A', b'x', ..]),
        None => text.starts_with(b"PRUSA"),
    }
}

/// The length of the code that starts `line`, if it has a dot, as `M620.1` has.
fn dotted_length(line: &[u8]) -> Option<usize> {
    let [b'G' | b'g' | b'M' | b'm', number @ ..] = line else { return None };
    let fraction = whole_number(number)?.1.strip_prefix(b".")?;
    Some(line.len() - fraction.len() + fraction.iter().take_while(|byte| byte.is_ascii_digit()).count())
}

/// A number as a general float parser would take it, exponent and all. An absurdly long one is infinite.
fn any_number(text: &[u8]) -> Option<(f64, &[u8])> {
    const MAX_LENGTH: usize = 40;
    let is_in_number = |byte: &&u8| byte.is_ascii_digit() || b"+-.e_".contains(byte);
    let length = text.iter().take(MAX_LENGTH).take_while(is_in_number).count();
    if text.starts_with(b"e") {
        return None;
    } else if length == MAX_LENGTH {
        return Some((f64::INFINITY, &[]));
    }
    let (digits, rest) = text.split_at(length);
    let parsed = str::from_utf8(digits).ok()?.replace('_', "").parse().ok();
    parsed.map(|number| (number, rest)).or_else(|| decimal(text))
}

pub(crate) fn without_line_number(line: &[u8]) -> &[u8] {
    match line {
        // Hosts start counting at `N-1`.
        [b'N' | b'n', b'-', rest @ ..] | [b'N' | b'n', rest @ ..] => {
            whole_number(rest).map_or(line, |(_, rest)| rest.trim_ascii_start())
        }
        _ => line,
    }
}

pub(crate) fn whole_number(text: &[u8]) -> Option<(u32, &[u8])> {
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
