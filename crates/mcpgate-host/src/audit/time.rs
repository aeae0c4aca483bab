//! A time as people write it, for either end of a filter.

use jiff::{Span, Timestamp, ZonedDateTime, civil::DateTime};

/// Why a text is not a time.
#[derive(Debug, thiserror::Error)]
pub enum TimeError {
    /// It has none of the forms.
    #[error(
        "give a span such as 90m, 7d or 1w2d, a date such as 2026-01-05, \
         or a date and time such as '2026-01-05 09:30'"
    )]
    NotATime,
    /// No clock reaches it.
    #[error("that is too far from now")]
    OutOfRange,
}

/// Reads a span before now, a date, or a date and time.
pub fn parse_time(text: &str) -> Result<Timestamp, TimeError> {
    parse_at(text.trim(), &ZonedDateTime::now())
}

/// A date or time with no offset is in the zone of `now`, and a day is one of its calendar.
fn parse_at(text: &str, now: &ZonedDateTime) -> Result<Timestamp, TimeError> {
    if let Ok(time) = text.parse() {
        return Ok(time);
    }
    let time = if text == "today" {
        now.start_of_day()
    } else if text == "yesterday" {
        now.yesterday().and_then(|day| day.start_of_day())
    } else if let Ok(local) = text.parse::<DateTime>() {
        local.to_zoned_datetime(now.time_zone().clone())
    } else if let Ok(span) = text.parse::<Span>() {
        now.checked_sub(span.abs())
    } else {
        return Err(TimeError::NotATime);
    };
    match time {
        Ok(time) => Ok(time.timestamp()),
        Err(_) => Err(TimeError::OutOfRange),
    }
}

#[cfg(test)]
mod tests {
    use jiff::tz::TimeZone;

    use super::*;

    /// Noon on the day after New York's clocks went forward.
    fn since(text: &str) -> Result<Timestamp, TimeError> {
        let zone = TimeZone::posix("EST5EDT,M3.2.0,M11.1.0").unwrap();
        let now: Timestamp = "2026-03-09T16:00:00Z".parse().unwrap();
        parse_at(text, &now.to_zoned_datetime(zone))
    }

    #[test]
    fn spans_and_dates_are_in_local_time() {
        for (text, expected) in [
            ("90m", "2026-03-09T14:30:00Z"),
            ("1.5h", "2026-03-09T14:30:00Z"),
            ("PT2H", "2026-03-09T14:00:00Z"),
            ("168h", "2026-03-02T16:00:00Z"),
            ("7d", "2026-03-02T17:00:00Z"),
            ("1w", "2026-03-02T17:00:00Z"),
            ("1w2d3h", "2026-02-28T14:00:00Z"),
            ("1 day ago", "2026-03-08T16:00:00Z"),
            ("today", "2026-03-09T04:00:00Z"),
            ("yesterday", "2026-03-08T05:00:00Z"),
            ("2026-01-05", "2026-01-05T05:00:00Z"),
            ("2026-01-05 09:30", "2026-01-05T14:30:00Z"),
            ("2026-07-05T09:30:15", "2026-07-05T13:30:15Z"),
            ("2026-01-05T09:30+01:00", "2026-01-05T08:30:00Z"),
            ("2026-01-05T09:30:00Z", "2026-01-05T09:30:00Z"),
        ] {
            assert_eq!(since(text).unwrap().to_string(), expected, "{text}");
        }
    }

    #[test]
    fn anything_else_is_an_error() {
        for text in ["", "7", "7x", "soon", "2026-02-30", "05/01/2026", "09:3"] {
            assert!(matches!(since(text), Err(TimeError::NotATime)), "{text}");
        }
        assert!(matches!(since("19000y"), Err(TimeError::OutOfRange)));
    }
}
