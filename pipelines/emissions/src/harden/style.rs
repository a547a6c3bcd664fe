//! How a file spells its moves, so that what is added is spelt alike.

use std::ops::Range;

const LETTERS: [u8; 5] = *b"XYZEF";
/// All that the machine model reads.
const MOST_DECIMALS: usize = 9;

#[derive(Clone, Copy, Default)]
struct Digits {
    /// The fewest and the most decimals seen.
    decimals: Option<(usize, usize)>,
    drops_leading_zero: bool,
}

/// Each habit is a count of the lines for it, less the lines against.
#[derive(Default)]
pub struct Style {
    digits: [Digits; LETTERS.len()],
    feed_first: i64,
    feed_alone: i64,
    travels_by_g0: i64,
    unspaced: i64,
}

impl Style {
    /// Learns from the code of one move.
    pub fn learn(&mut self, code: &[u8], is_g0: bool) {
        let vote = |is_for: bool| if is_for { 1 } else { -1 };
        let spans = LETTERS.map(|letter| number_span(code, letter));
        for (digits, span) in self.digits.iter_mut().zip(spans.clone()) {
            let Some(number) = span.map(|span| &code[span]) else { continue };
            let decimals = number.iter().skip_while(|&&byte| byte != b'.').skip(1).count().min(MOST_DECIMALS);
            let (fewest, most) = digits.decimals.unwrap_or((decimals, decimals));
            digits.decimals = Some((fewest.min(decimals), most.max(decimals)));
            digits.drops_leading_zero |= matches!(number, [b'.', ..] | [b'-', b'.', ..]);
        }
        let [x, y, z, e, feed] = spans.map(|span| span.map(|span| span.start));
        match ([x, y, z, e].into_iter().flatten().min(), feed) {
            (None, Some(_)) => self.feed_alone += 1,
            (Some(first), Some(feed)) => {
                self.feed_first += vote(feed < first);
                self.feed_alone -= i64::from(x.is_some() && e.is_some());
            }
            _ => {}
        }
        if x.is_some() && e.is_none() {
            self.travels_by_g0 += vote(is_g0);
        }
        self.unspaced += vote(!code.contains(&b' '));
    }

    /// Whether a printing speed is given on a line of its own.
    pub fn has_feed_alone(&self) -> bool {
        self.feed_alone > 0
    }

    /// Rounds a length to as many decimals as the file gives `letter`, and at least one.
    pub fn round(&self, letter: u8, mm: f32) -> f64 {
        let scale = 10_f64.powi(self.digits(letter).decimals.map_or(3, |(_, most)| most.clamp(1, 5)) as i32);
        (f64::from(mm) * scale).round() / scale
    }

    /// A whole move. The feed rate is left out if it is `None`.
    pub fn line(&self, axes: &[(u8, f64)], feed: Option<f64>) -> Vec<u8> {
        let is_g0 = self.travels_by_g0 > 0 && matches!(axes, [(b'X', _), ..]);
        let words = axes.iter().map(|&(letter, value)| self.word(letter, value));
        let code =
            words.fold(if is_g0 { "G0" } else { "G1" }.to_owned(), |code, word| code + &word).into_bytes();
        feed.map_or_else(|| code.clone(), |feed| self.with_feed(&code, feed))
    }

    /// The code of a move, with its feed rate changed or added.
    pub fn with_feed(&self, code: &[u8], feed: f64) -> Vec<u8> {
        if let Some(span) = number_span(code, b'F') {
            return [&code[..span.start], self.number(b'F', feed).as_bytes(), &code[span.end..]].concat();
        }
        let after_code = number_span(code, b'G').filter(|_| self.feed_first > 0);
        let (before, after) = code.split_at(after_code.map_or(code.len(), |span| span.end));
        [before, self.word(b'F', feed).as_bytes(), after].concat()
    }

    fn word(&self, letter: u8, value: f64) -> String {
        format!(
            "{}{}{}",
            if self.unspaced > 0 { "" } else { " " },
            char::from(letter),
            self.number(letter, value)
        )
    }

    /// No digit is lost, so a position that the file gave is given again exactly.
    fn number(&self, letter: u8, value: f64) -> String {
        let digits = self.digits(letter);
        let mut text = format!("{value:.MOST_DECIMALS$}");
        let padded = text.len() - MOST_DECIMALS + digits.decimals.map_or(0, |(fewest, _)| fewest);
        text.truncate(text.trim_end_matches('0').len().max(padded));
        let text = text.trim_end_matches('.');
        let is_fraction = text.trim_start_matches('-').starts_with("0.");
        if digits.drops_leading_zero && is_fraction { text.replacen('0', "", 1) } else { text.to_owned() }
    }

    fn digits(&self, letter: u8) -> Digits {
        LETTERS.iter().position(|&known| known == letter).map(|place| self.digits[place]).unwrap_or_default()
    }
}

/// Where the number after `letter` lies in a line's code.
pub fn number_span(code: &[u8], letter: u8) -> Option<Range<usize>> {
    let after = code.iter().position(|byte| byte.eq_ignore_ascii_case(&letter))? + 1;
    let start = code.len() - code[after..].trim_ascii_start().len();
    let length =
        code[start..].iter().take_while(|byte| byte.is_ascii_digit() || b"+-.".contains(byte)).count();
    (length > 0).then_some(start..start + length)
}
