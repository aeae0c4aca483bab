//! Finds programs, and reads what `/proc` says of a process.

use std::{env, fs, path::PathBuf, time::Duration};

use crate::error::Result;

pub(crate) fn on_path(program: &str) -> Result<PathBuf> {
    env::split_paths(&env::var_os("PATH").unwrap_or_default())
        .map(|folder| folder.join(program))
        .find(|file| file.exists())
        .ok_or_else(|| format!("{program} is not on PATH").into())
}

/// A number from `/proc/PID/status`. Sizes are in KiB.
pub(crate) fn status_field(process: u32, field: &str) -> Result<f64> {
    let status = fs::read_to_string(format!("/proc/{process}/status"))?;
    let (_, rest) = status
        .split_once(&format!("{field}:"))
        .ok_or("no such field")?;
    let number = rest.split_whitespace().next().ok_or("the field is empty")?;
    Ok(number.parse()?)
}

pub(crate) fn children(process: u32) -> Result<Vec<u32>> {
    let is_child =
        |id: &u32| status_field(*id, "PPid").is_ok_and(|parent| parent == f64::from(process));
    let ids =
        fs::read_dir("/proc")?.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    Ok(ids.filter(is_child).collect())
}

/// The processor time of all threads that a process has had, in user and kernel mode.
pub(crate) fn processor_time(process: u32) -> Result<Duration> {
    /// `/proc` counts in hundredths of a second.
    const TICK: Duration = Duration::from_millis(10);
    /// `utime` and `stime` follow this many fields after the name. See proc_pid_stat(5).
    const FIELDS_BEFORE: usize = 11;
    let stat = fs::read_to_string(format!("/proc/{process}/stat"))?;
    let (_, fields) = stat.rsplit_once(')').ok_or("no process name")?;
    let mut time = Duration::ZERO;
    for ticks in fields.split_whitespace().skip(FIELDS_BEFORE).take(2) {
        time += TICK * ticks.parse()?;
    }
    Ok(time)
}
