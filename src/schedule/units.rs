//! Amounts of memory and time, as people write them.

use std::time::Duration;

pub const MIB: u64 = 1 << 20;
pub const GIB: u64 = 1 << 30;

/// `512M`, `8G`, `1.5 GiB`: all in powers of 1024, as batch systems count.
pub fn parse_memory(text: &str) -> Result<u64, String> {
    let wrong = || format!("`{text}` is not an amount of memory such as 512M or 8G");
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).ok_or_else(wrong)?);
    let unit = unit.trim().to_uppercase();
    let letter = unit.strip_suffix("IB").or(unit.strip_suffix('B')).unwrap_or(&unit);
    let power = ["K", "M", "G", "T"].iter().position(|known| *known == letter).ok_or_else(wrong)?;
    let bytes = number.trim().parse::<f64>().map_err(|_| wrong())? * 1024f64.powi(power as i32 + 1);
    if (1.0..1e18).contains(&bytes) { Ok(bytes as u64) } else { Err(wrong()) }
}

/// `90s`, `2h`, `1h 30m`, or `HH:MM:SS`, in seconds.
pub fn parse_time(text: &str) -> Result<u64, String> {
    let clock: Option<Vec<u32>> = text.split(':').map(|part| part.parse().ok()).collect();
    let seconds = match clock.as_deref() {
        Some(&[hours, minutes, seconds]) => u64::from(hours) * 3600 + u64::from(minutes) * 60 + u64::from(seconds),
        _ => humantime::parse_duration(text).unwrap_or(Duration::ZERO).as_secs(),
    };
    if (1..=u64::from(u32::MAX)).contains(&seconds) {
        Ok(seconds)
    } else {
        Err(format!("`{text}` is not a time such as 30m, 2h or 01:30:00"))
    }
}

pub fn memory(bytes: u64) -> String {
    match bytes {
        GIB.. => format!("{:.1} GiB", bytes as f64 / GIB as f64),
        _ => format!("{} MiB", bytes.div_ceil(MIB)),
    }
}

/// Of files.
pub fn size(bytes: u64) -> String {
    let units = [(1 << 30, "GiB"), (1 << 20, "MiB"), (1 << 10, "KiB")];
    let unit = units.into_iter().find(|(unit, _)| bytes >= *unit);
    unit.map_or(format!("{bytes} B"), |(unit, name)| format!("{:.1} {name}", bytes as f64 / unit as f64))
}

pub fn time(seconds: f64) -> String {
    match seconds.round() as u64 {
        0..10 => format!("{seconds:.1}s"),
        whole @ 10..60 => format!("{whole}s"),
        whole @ 60..3600 => format!("{}m{:02}s", whole / 60, whole % 60),
        whole => format!("{}h{:02}m", whole / 3600, whole / 60 % 60),
    }
}

/// `1 core`, `2 cores`.
pub fn count(number: usize, thing: &str) -> String {
    format!("{number} {thing}{}", if number == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn memory_needs_a_unit() {
        assert_eq!(parse_memory("1.5 GiB"), Ok(1536 * MIB));
        assert_eq!(parse_memory("512mb"), Ok(512 * MIB));
        for wrong in ["8", "G", "-1G", "0M", "8X", "1e99G", "nanG", "8é", ""] {
            assert!(parse_memory(wrong).is_err(), "{wrong}");
        }
    }

    #[test]
    fn time_needs_a_unit_or_a_whole_clock() {
        assert_eq!(parse_time("1h 30m"), Ok(5400));
        assert_eq!(parse_time("01:30:05"), Ok(5405));
        for wrong in ["2", "1:30", "0s", "soon", "999999999y"] {
            assert!(parse_time(wrong).is_err(), "{wrong}");
        }
    }
}
