//! Finds the ways in which firmwares would split or spell one line differently.

use crate::command::{BACKSPACE, is_prusa_command, whole_number, without_line_number};
use crate::{Code, Command, Dialect, Doubt, Firmware};

/// What Marlin and Prusa's firmware keep of a command.
pub(crate) const MAX_COMMAND_LENGTH: usize = 95;

/// The commands that the machine acts on. Losing any other leaves the part as it is.
fn shapes_the_part(code: Code) -> bool {
    matches!(
        code,
        Code::G(0..=3 | 10 | 11 | 17..=20 | 28 | 90..=92)
            | Code::M(82 | 83 | 104 | 106 | 107 | 109 | 140 | 190 | 200 | 220 | 221 | 568)
            | Code::T(_)
    )
}

/// Every firmware takes the rest of these lines for text.
fn takes_text(code: Code) -> bool {
    matches!(code, Code::M(23 | 28 | 30 | 117 | 928))
}

pub(crate) fn check(line: &[u8], command: &Command, dialect: Dialect, raise: &mut dyn FnMut(Doubt)) {
    let (code_part, comment) = line.split_at(memchr::memchr(b';', line).unwrap_or(line.len()));
    if memchr::memchr2(0, BACKSPACE, comment).is_some() && comment_hides_command(line) {
        raise(Doubt::ControlByte);
    }
    let code_part = code_part.trim_ascii_end();
    if code_part.is_empty() {
        return;
    }
    if code_part.iter().any(|&byte| byte.is_ascii_control() && byte != b'\t') {
        // Ctrl-Z ends old files, and padding can follow a file's last line.
        if code_part.iter().any(u8::is_ascii_alphanumeric) {
            raise(Doubt::ControlByte);
        }
        return;
    }
    let body = without_line_number(code_part.trim_ascii_start());
    match command.code {
        Code::Blank if body.starts_with(b"(") => check_leading_parentheses(body, raise),
        Code::Blank | Code::Unreadable => check_text(body, raise),
        _ => check_command(code_part, body, comment, command, dialect, raise),
    }
}

fn check_command(
    code_part: &[u8],
    body: &[u8],
    comment: &[u8],
    command: &Command,
    dialect: Dialect,
    raise: &mut dyn FnMut(Doubt),
) {
    let (arguments, checksum) = split_checksum(command.text());
    let (matters, is_text) = (shapes_the_part(command.code), takes_text(command.code));
    let has_line_number = body.len() < code_part.trim_ascii_start().len();

    if let Some(stated) = checksum
        && (matters || (has_line_number && !command.is_numbered()))
        && !has_checksum(code_part, stated)
    {
        raise(Doubt::BadChecksum);
    }
    let length = split_checksum(code_part).0.trim_ascii_end().len();
    if length > MAX_COMMAND_LENGTH && !dialect.is(Firmware::Klipper) {
        // Firmwares differ by a few characters in where they cut.
        let tail = &code_part[MAX_COMMAND_LENGTH - 5..length];
        let starts_prusa_command = dialect.may_be(&[Firmware::Prusa])
            && (MAX_COMMAND_LENGTH - 1..=MAX_COMMAND_LENGTH + 1)
                .any(|cut| is_prusa_command(code_part[cut..].trim_ascii_start()));
        if matters || starts_prusa_command || holds_command(tail, |_| true) {
            raise(Doubt::LongLine);
        }
    }
    let after_hashes = || arguments.split(|&byte| byte == b'#').skip(1);
    if dialect.may_be(&[Firmware::Prusa])
        && (holds_command(arguments, |before| before == b'#')
            || after_hashes().any(|text| is_prusa_command(text.trim_ascii_start())))
    {
        raise(Doubt::AfterHash);
    }
    if !comment.is_empty() {
        let is_escaped = command.text().ends_with(b"\\") && !is_text;
        let is_quoted = memchr::memchr_iter(b'"', arguments).count() % 2 == 1 && chains_after_quote(comment);
        if (is_escaped || is_quoted) && !dialect.is(Firmware::Klipper) {
            raise(Doubt::EscapedComment);
        }
    }
    if let [b'"', quoted @ ..] = arguments.trim_ascii_start()
        && is_text
        && chains_after_quote(quoted)
    {
        raise(Doubt::SecondCommand);
    }
    match (command.code, arguments) {
        // Prusa's firmware reads a sign before the number.
        (Code::Named(b"G" | b"M"), [b'+', ..]) => raise(Doubt::BadValue),
        // A second line number, or one with a space, is still one to Klipper.
        (Code::Named([b'N' | b'n', digits @ ..]), _) if digits.iter().all(u8::is_ascii_digit) => {
            check_text(arguments, raise);
        }
        _ => {}
    }
    if is_text || !command.is_numbered() {
        return;
    }

    if matters {
        check_spelling(code_part, body, arguments, command, dialect, raise);
    } else if chains_a_command(command, arguments, dialect) {
        raise(Doubt::SecondCommand);
    } else if arguments.contains(&b'{') && !matches!(command.code, Code::M(0 | 1 | 118 | 291 | 486)) {
        raise(Doubt::Expression);
    }
    if !matters && shapes_the_part(command.base_code()) && !is_vendor_subcode(command) {
        raise(Doubt::Subcode);
    }
}

fn check_spelling(
    code_part: &[u8],
    body: &[u8],
    arguments: &[u8],
    command: &Command,
    dialect: Dialect,
    raise: &mut dyn FnMut(Doubt),
) {
    let is_padded = matches!(body, [_, b'0', b'0'..=b'9', ..]) && dialect.may_be(&[Firmware::Klipper]);
    let is_spaced = body[1].is_ascii_whitespace() && !dialect.is(Firmware::Marlin);
    // Profiles indent their own code with tabs, but never the part's lines.
    let is_indented =
        code_part.iter().take_while(|byte| byte.is_ascii_whitespace()).any(|&byte| byte == b'\t')
            && dialect.may_be(&[Firmware::Marlin])
            && b"XYE".iter().all(|&letter| command.has(letter));
    if is_padded || is_spaced || is_indented {
        raise(Doubt::OddCode);
    }

    let mut is_lower_case = body[0].is_ascii_lowercase();
    let mut is_inside = false;
    for (place, &byte) in arguments.iter().enumerate() {
        let (before, after) = (&arguments[..place], &arguments[place + 1..]);
        let follows_number = before.last().is_some_and(|last| last.is_ascii_digit() || *last == b'.');
        let has_number =
            || after.trim_ascii_start().first().is_some_and(|next| b"+-.0123456789".contains(next));
        if is_inside {
            is_inside = byte != b')';
            if byte.is_ascii_uppercase()
                && after.first().is_some_and(|next| !next.is_ascii_whitespace())
                && has_number()
            {
                return raise(Doubt::WordsInParentheses);
            }
            continue;
        }
        if byte == b'e' && follows_number && !is_lower_case {
            return raise(Doubt::Exponent);
        }
        is_lower_case |= byte.is_ascii_lowercase();
        match byte.to_ascii_uppercase() {
            b'(' => {
                is_inside = true;
                raise(Doubt::Parentheses);
            }
            b'*' => return raise(Doubt::AfterChecksum),
            b'{' | b'[' => return,
            b'G' | b'M' if has_number() => return raise(Doubt::SecondCommand),
            b'E' if follows_number => raise(Doubt::NoSpaceBeforeE),
            b'X' if matches!(before, [.., b'A'..=b'Z' | b'-', b'0']) => raise(Doubt::Hexadecimal),
            _ => {}
        }
    }
    if is_lower_case {
        raise(Doubt::LowerCase);
    }
}

/// Dotted codes that a printer's maker has given a meaning.
fn is_vendor_subcode(command: &Command) -> bool {
    match command.base_code() {
        Code::M(104) => command.has(b'P') || command.has(b'Q'),
        Code::G(0..=3) | Code::M(82 | 83 | 106 | 107 | 109 | 140 | 190 | 221) => false,
        _ => !matches!(command.code, Code::Named([.., b'.'] | [.., b'.', b'0'])),
    }
}

/// RepRapFirmware starts a new command at any G or M that is not in quotes.
fn chains_a_command(command: &Command, arguments: &[u8], dialect: Dialect) -> bool {
    if !arguments.iter().any(|byte| b"GMgm".contains(byte)) {
        return false;
    }
    // Bambu's own codes have a parameter M, which is small.
    let has_parameter_m = matches!(command.base_code(), Code::G(380..) | Code::M(620..=640 | 900..))
        && dialect.may_be(&[Firmware::Bambu])
        && !arguments.contains(&b'"');
    let (mut is_quoted, mut before) = (false, b' ');
    (0..arguments.len()).any(|place| {
        is_quoted ^= arguments[place] == b'"';
        let starts_word = !std::mem::replace(&mut before, arguments[place]).is_ascii_alphabetic();
        starts_word
            && !is_quoted
            && command_at(&arguments[place..])
                .is_some_and(|code| !(has_parameter_m && matches!(code, Code::M(..=100))))
    })
}

fn chains_after_quote(text: &[u8]) -> bool {
    memchr::memchr(b'"', text)
        .is_some_and(|quote| holds_command(&text[quote..], |before| !before.is_ascii_alphabetic()))
}

/// Whether a command starts anywhere in `text` after a byte that `can_precede` it.
fn holds_command(text: &[u8], can_precede: impl Fn(u8) -> bool) -> bool {
    (1..text.len()).any(|place| {
        can_precede(text[place - 1])
            && command_at(
                text[place..].get(..MAX_COMMAND_LENGTH).unwrap_or(&text[place..]).trim_ascii_start(),
            )
            .is_some()
    })
}

/// The G or M code that `text` starts with, if what follows reads as its arguments and not as a name or prose.
fn command_at(text: &[u8]) -> Option<Code<'_>> {
    let [b'G' | b'M' | b'g' | b'm', b'0'..=b'9', ..] = text else { return None };
    let command = Command::parse(&text[..text.len().min(MAX_COMMAND_LENGTH)]);
    let is_command = match (command.base_code(), command.text()) {
        // Spindle codes do nothing on a printer, and parts are named after screws.
        (Code::M(3..=16) | Code::Unreadable, _) => false,
        (_, [b'_' | b'-' | b'=' | b'+' | b'/', ..]) => false,
        (Code::M(20..), [] | [b' ' | b'"', ..]) if text[0] == b'M' => true,
        _ => {
            let mut words = command.words().take(2);
            !matches!(command.code, Code::Named([.., b'.']))
                && words.all(|word| word.is_ok_and(|word| word.value.is_some()))
                || matches!(command.code, Code::G(28))
        }
    };
    is_command.then(|| command.base_code())
}

/// A NUL ends a line on RepRapFirmware, and a host that honours backspaces can rub a semicolon out.
fn comment_hides_command(line: &[u8]) -> bool {
    let mut edited = Vec::new();
    for &byte in line {
        if byte == BACKSPACE {
            edited.pop();
        } else {
            edited.push(byte);
        }
    }
    let before_comment = |text: &[u8]| memchr::memchr(b';', text).unwrap_or(text.len());
    let (original, edited) = (&line[..before_comment(line)], &edited[..before_comment(&edited)]);
    let (original, edited) = (original.trim_ascii(), edited.trim_ascii());
    // Binary data in a command's comment can start with a backspace by chance, and then spells no words.
    let is_noise = !original.is_empty()
        && edited.strip_prefix(original).is_some_and(|more| !more.is_ascii() && !starts_with_word(more));
    let is_rewritten = edited != original && !is_noise && command_at(edited).is_some();
    is_rewritten
        || line.split(|&byte| byte == 0).skip(1).any(|rest| command_at(rest.trim_ascii_start()).is_some())
}

fn starts_with_word(text: &[u8]) -> bool {
    matches!(text.trim_ascii_start(), [b'A'..=b'Z', b'0'..=b'9' | b'-' | b'.', ..])
}

/// Skeinforge writes its comments in parentheses. Where they are comments, what follows them runs.
fn check_leading_parentheses(body: &[u8], raise: &mut dyn FnMut(Doubt)) {
    if holds_command(body, |before| before == b')') {
        raise(Doubt::BehindText);
    } else if command_at(body[1..].strip_suffix(b")").unwrap_or(&body[1..]).trim_ascii_start()).is_some() {
        raise(Doubt::WordsInParentheses);
    }
}

fn check_text(body: &[u8], raise: &mut dyn FnMut(Doubt)) {
    match body {
        [] | [b'%'] | [b'*', b'0'..=b'9', ..] if !holds_command(body, |_| true) => {}
        [b'{' | b'[', ..] => raise(Doubt::Expression),
        [b'X' | b'Y' | b'Z' | b'E' | b'x' | b'y' | b'z' | b'e', ..] => raise(Doubt::BareMove),
        [b'G' | b'M' | b'T' | b'g' | b'm' | b't', ..] => raise(Doubt::BadValue),
        _ if holds_command(body, |before| !before.is_ascii_alphabetic()) => raise(Doubt::BehindText),
        _ if leads_to_named_command(body) => raise(Doubt::BehindText),
        _ => raise(Doubt::NotACommand),
    }
}

/// Older Klipper skips all that comes before a line's first letter.
fn leads_to_named_command(text: &[u8]) -> bool {
    let first_letter = text.iter().position(|byte| byte.is_ascii_alphabetic() || *byte == b'_');
    first_letter.is_some_and(|place| Command::parse(&text[place..]).has_command_name())
}

/// The text before a closing checksum, and the checksum's digits.
pub(crate) fn split_checksum(text: &[u8]) -> (&[u8], Option<&[u8]>) {
    let trimmed = text.trim_ascii_end();
    let (before, digits) = trimmed
        .split_at(trimmed.len() - trimmed.iter().rev().take_while(|byte| byte.is_ascii_digit()).count());
    match before.strip_suffix(b"*") {
        Some(before) if !digits.is_empty() => (before, Some(digits)),
        _ => (text, None),
    }
}

/// Five digits are RepRapFirmware's CRC-16, and fewer are the XOR of the bytes.
fn has_checksum(code_part: &[u8], digits: &[u8]) -> bool {
    let summed = split_checksum(code_part).0;
    let crc = |sum: u16, &byte: &u8| {
        (0..8).fold(sum ^ (u16::from(byte) << 8), |sum, _| {
            (sum << 1) ^ if sum & 0x8000 == 0 { 0 } else { 0x1021 }
        })
    };
    [summed, summed.trim_ascii_start()].into_iter().any(|bytes| {
        let sum = match digits.len() {
            5 => bytes.iter().fold(0, crc),
            _ => bytes.iter().fold(0, |sum, &byte| sum ^ u16::from(byte)),
        };
        whole_number(digits).is_some_and(|(stated, _)| stated == u32::from(sum))
    })
}
