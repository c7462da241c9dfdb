//! Threads write files, and a child counts lines that it gets through a pipe.
use std::fs::{self, File};
use std::io::{self, Write};
use std::process::{Command, Stdio};
use std::thread;

fn main() -> io::Result<()> {
    let names = ["part0", "part1", "part2"];
    let writers = names.map(|name| thread::spawn(move || fs::write(name, format!("{name}\n").repeat(100))));
    for writer in writers {
        writer.join().unwrap()?;
    }
    let mut result = File::create("result")?;
    for name in names {
        result.write_all(&fs::read(name)?)?;
    }
    // Rust finds statx and copy_file_range through weak symbols.
    assert_eq!(fs::copy("result", "copy")?, fs::metadata("result")?.len());

    let mut child = Command::new("wc").arg("-l").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    child.stdin.take().unwrap().write_all(&fs::read("part0")?)?;
    let answer = child.wait_with_output()?.stdout;
    print!("{} parts, child says {}", names.len(), String::from_utf8_lossy(&answer));
    Ok(())
}
