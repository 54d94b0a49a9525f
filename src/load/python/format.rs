//! `%`, `str.format` and the fields of f-strings.

use super::builtins::Arguments;
use super::containers::Index;
use super::heap::{Heap, Object, float_text, with_long_exponent};
use super::state::unsupported;
use crate::error::{Error, Result};
use crate::limits::expect_room;

#[derive(Default)]
struct Spec {
    fill: Option<char>,
    align: Option<char>,
    /// What stands before a number that is not negative.
    sign: Option<char>,
    shows_base: bool,
    pads_with_zeros: bool,
    width: usize,
    grouping: Option<char>,
    precision: Option<usize>,
    kind: Option<char>,
}

/// The rest of a text that is being read.
struct Cursor<'a>(&'a str);

impl<'a> Cursor<'a> {
    fn any(&mut self) -> Option<char> {
        let c = self.0.chars().next()?;
        self.0 = &self.0[c.len_utf8()..];
        Some(c)
    }

    fn one_of(&mut self, chars: &str) -> Option<char> {
        self.0.starts_with(|c| chars.contains(c)).then(|| self.any())?
    }

    fn until(&mut self, stops: impl Fn(char) -> bool) -> &'a str {
        let taken;
        (taken, self.0) = self.0.split_at(self.0.find(stops).unwrap_or(self.0.len()));
        taken
    }

    fn number(&mut self) -> usize {
        let digits = self.until(|c| !c.is_ascii_digit());
        digits.parse().unwrap_or(if digits.is_empty() { 0 } else { usize::MAX })
    }

    /// What lies before the `close` that matches an `open` just read.
    fn enclosed(&mut self, open: char, close: char) -> Result<&'a str> {
        let mut level = 1;
        let end = self.0.find(|c| {
            level += i32::from(c == open) - i32::from(c == close);
            level == 0
        });
        let (inside, rest) = self.0.split_at(end.ok_or_else(|| Error::new(format!("a format lacks a `{close}`")))?);
        self.0 = &rest[1..];
        Ok(inside)
    }
}

impl Heap {
    pub fn percent_format(&mut self, pattern: &str, operand: &Object) -> Result<String> {
        let mut values =
            if let Object::Tuple(_) = operand { self.items(operand)? } else { vec![operand.clone()] }.into_iter();
        let (mut text, mut rest) = (String::new(), Cursor(pattern));
        loop {
            text += rest.until(|c| c == '%');
            if rest.any().is_none() {
                break;
            }
            if rest.one_of("%").is_some() {
                text.push('%');
                continue;
            }
            let key = rest.one_of("(").map(|_| rest.enclosed('(', ')')).transpose()?;
            let spec = Spec::of_percent(&mut rest)?;
            let value = match (key, operand) {
                (None, _) => {
                    values.next().ok_or_else(|| Error::new("the format has more fields than there are values"))?
                }
                (Some(key), _) => {
                    let found = if let Object::Dict(dict) = operand {
                        self.lookup(*dict, &Object::Str(key.into()))?
                    } else {
                        None
                    };
                    found.ok_or_else(|| {
                        Error::new(format!("the format's %({key})s is given no value"))
                            .help(format!("in a string that is formatted with %, a template is written %%({key})s"))
                    })?
                }
            };
            text += &self.percent_field(value, spec)?;
        }
        if values.next().is_some() && !matches!(operand, Object::Dict(_) | Object::List(_)) {
            return Err(Error::new("the format has fewer fields than there are values"));
        }
        Ok(text)
    }

    fn percent_field(&mut self, value: Object, mut spec: Spec) -> Result<String> {
        let value = match (spec.kind, value) {
            (Some(conversion @ ('s' | 'r' | 'a')), value) => self.converted(value, Some(conversion))?,
            (Some('d'), Object::Float(number)) => Object::Int(number as i64),
            (Some('c'), value @ Object::Str(_)) => value,
            (_, value @ Object::Str(_)) => return Err(value.expected("a number in this format")),
            (_, value) => value,
        };
        if let Object::Str(_) = value {
            spec = Spec { kind: None, sign: None, pads_with_zeros: false, align: spec.align.or(Some('>')), ..spec };
        }
        self.render(&value, &spec)
    }

    /// `next` counts the fields without a name. A field's format may itself have fields, one level deep.
    pub fn brace_format(
        &mut self,
        pattern: &str,
        arguments: &Arguments,
        next: &mut usize,
        depth: usize,
    ) -> Result<String> {
        let (mut text, mut rest) = (String::new(), Cursor(pattern));
        loop {
            text += rest.until(|c| c == '{' || c == '}');
            let Some(brace) = rest.any() else { return Ok(text) };
            if rest.one_of(&brace.to_string()).is_some() {
                text.push(brace);
                continue;
            }
            if brace == '}' || depth > 1 {
                return Err(Error::new(format!("a format has a stray `{brace}`")).help("double it to keep it as text"));
            }
            let mut field = Cursor(rest.enclosed('{', '}')?);
            let value = self.field_value(&mut field, arguments, next)?;
            let conversion = field.one_of("!").and_then(|_| field.any());
            if field.any().is_some_and(|c| c != ':') {
                return Err(unsupported("this kind of field in a format"));
            }
            let spec = self.brace_format(field.0, arguments, next, depth + 1)?;
            text += &self.format_field(value, conversion, &spec)?;
        }
    }

    fn field_value(&mut self, field: &mut Cursor, arguments: &Arguments, next: &mut usize) -> Result<Object> {
        let name = field.until(|c| ".[!:".contains(c));
        let value = match name.parse::<usize>() {
            _ if name.is_empty() => arguments.positional.get(std::mem::replace(next, *next + 1)),
            Ok(at) => arguments.positional.get(at),
            Err(_) => arguments.named.iter().find(|(key, _)| key.text() == Ok(name)).map(|(_, value)| value),
        };
        let mut value = value.cloned().ok_or_else(|| {
            Error::new(format!("the field {{{name:.200}}} is given no value"))
                .help("double the braces to keep them as text")
        })?;
        while field.one_of("[").is_some() {
            let key = field.enclosed('[', ']')?;
            value =
                self.item(&value, &Index::One(key.parse().map_or_else(|_| Object::Str(key.into()), Object::Int)))?;
        }
        Ok(value)
    }

    pub fn format_field(&mut self, value: Object, conversion: Option<char>, spec: &str) -> Result<String> {
        let value = self.converted(value, conversion)?;
        if spec.is_empty() { self.show(&value) } else { self.render(&value, &Spec::of_braces(spec)?) }
    }

    fn converted(&mut self, value: Object, conversion: Option<char>) -> Result<Object> {
        match conversion {
            None => Ok(value),
            Some('s') => Ok(Object::Str(self.show(&value)?.into())),
            Some('r') => Ok(Object::Str(self.repr(&value)?.into())),
            Some(other) => Err(unsupported(&format!("the conversion `{other}`"))),
        }
    }

    fn render(&mut self, value: &Object, spec: &Spec) -> Result<String> {
        expect_room(spec.width.saturating_mul(4))?;
        let fill = spec.fill.unwrap_or(if spec.pads_with_zeros { '0' } else { ' ' });
        if let (Object::Str(text), None | Some('s')) = (value, spec.kind) {
            let text: String = text.chars().take(spec.precision.unwrap_or(usize::MAX)).collect();
            return Ok(pad(&text, spec.width, fill, spec.align.unwrap_or('<')));
        }
        let digits = digits(value, spec)
            .ok_or_else(|| Error::new(format!("this format does not suit a {}", value.type_name())))?;
        let is_negative = value.as_float().is_some_and(f64::is_sign_negative);
        let text: String = if is_negative { Some('-') } else { spec.sign }.into_iter().chain(digits.chars()).collect();
        Ok(pad(&text, spec.width, fill, spec.align.unwrap_or(if spec.pads_with_zeros { '=' } else { '>' })))
    }
}

impl Spec {
    fn of_percent(rest: &mut Cursor) -> Result<Self> {
        let flags = rest.until(|c| !"-+ #0".contains(c));
        Ok(Self {
            align: flags.contains('-').then_some('<'),
            sign: ['+', ' '].into_iter().find(|sign| flags.contains(*sign)),
            shows_base: flags.contains('#'),
            pads_with_zeros: flags.contains('0') && !flags.contains('-'),
            width: rest.number(),
            precision: rest.one_of(".").map(|_| rest.number()),
            kind: match rest.one_of("sradiuxXocfFeEgG") {
                Some('i' | 'u') => Some('d'),
                None => {
                    return Err(
                        Error::new("a format has a `%` that starts no field").help("write %% to keep it as text")
                    );
                }
                kind => kind,
            },
            ..Self::default()
        })
    }

    fn of_braces(text: &str) -> Result<Self> {
        let mut rest = Cursor(text);
        let spec = Self {
            fill: text.chars().nth(1).filter(|align| "<>=^".contains(*align)).and_then(|_| rest.any()),
            align: rest.one_of("<>=^"),
            sign: rest.one_of("+- ").filter(|sign| *sign != '-'),
            shows_base: rest.one_of("#").is_some(),
            pads_with_zeros: rest.one_of("0").is_some(),
            width: rest.number(),
            grouping: rest.one_of(",_"),
            precision: rest.one_of(".").map(|_| rest.number()),
            kind: rest.any(),
        };
        if rest.0.is_empty() { Ok(spec) } else { Err(Error::new(format!("`{text:.200}` is not a format"))) }
    }
}

/// A number without its sign.
fn digits(value: &Object, spec: &Spec) -> Option<String> {
    let (whole, size) = (value.as_int().map(i64::unsigned_abs), value.as_float()?.abs());
    let precision = spec.precision.filter(|precision| *precision <= 100).or(spec.precision.is_none().then_some(6))?;
    let base = |prefix| if spec.shows_base { prefix } else { "" };
    let text = match (spec.kind.map(|kind| kind.to_ascii_lowercase()), whole) {
        (None | Some('d'), Some(whole)) => format!("{whole:0width$}", width = spec.precision.unwrap_or(0)),
        (Some('x'), Some(whole)) => format!("{}{whole:x}", base("0x")),
        (Some('o'), Some(whole)) => format!("{}{whole:o}", base("0o")),
        (Some('b'), Some(whole)) => format!("{}{whole:b}", base("0b")),
        (Some('c'), Some(whole)) => char::from_u32(whole.try_into().ok()?)?.into(),
        (Some('f'), _) => format!("{size:.precision$}"),
        (Some('%'), _) => format!("{:.precision$}%", size * 100.0),
        (Some('e'), _) => with_long_exponent(&format!("{size:.precision$e}")),
        (None, None) if spec.precision.is_none() => float_text(size),
        (Some('g'), _) => general(size, precision.max(1))?,
        _ => return None,
    };
    let mut text = if spec.kind.is_some_and(char::is_uppercase) { text.to_uppercase() } else { text };
    if let Some(separator) = spec.grouping {
        let end = text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len());
        (1..end).rev().filter(|at| (end - at).is_multiple_of(3)).for_each(|at| text.insert(at, separator));
    }
    Some(text)
}

fn general(number: f64, significant: usize) -> Option<String> {
    let trim = |text: &str| {
        if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.') } else { text }.to_owned()
    };
    let scientific = format!("{number:.*e}", significant - 1);
    let (mantissa, exponent) = scientific.split_once('e')?;
    Some(match exponent.parse::<i64>().ok()? {
        power if (-4..significant as i64).contains(&power) => {
            trim(&format!("{number:.*}", (significant as i64 - 1 - power) as usize))
        }
        _ => with_long_exponent(&format!("{}e{exponent}", trim(mantissa))),
    })
}

/// `align` is one of `<`, `>`, `^` and `=`, which pads after a sign.
pub fn pad(text: &str, width: usize, fill: char, align: char) -> String {
    let spare = width.saturating_sub(text.chars().count());
    let before = match align {
        '<' => 0,
        '^' => spare / 2,
        _ => spare,
    };
    let (sign, text) = text.split_at(usize::from(align == '=' && text.starts_with(['-', '+', ' '])));
    [sign, &fill.to_string().repeat(before), text, &fill.to_string().repeat(spare - before)].concat()
}
