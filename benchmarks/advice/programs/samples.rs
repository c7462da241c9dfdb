// Reads each sample straight from the file. Mended, it reads through a BufReader.
use std::fs::File;
use std::io::{BufReader, Read, Result};

fn sum(mut input: impl Read, samples: u64) -> Result<u64> {
    let mut total = 0u64;
    let mut sample = [0; 8];
    for _ in 0..samples {
        input.read_exact(&mut sample)?;
        total = total.wrapping_add(u64::from_le_bytes(sample));
    }
    Ok(total)
}

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().collect();
    let samples = arguments[2].parse().expect("the size must be a number");
    let file = File::open("input")?;
    let total = if arguments[1] == "mended" {
        sum(BufReader::with_capacity(1 << 20, file), samples)?
    } else {
        sum(file, samples)?
    };
    println!("{total}");
    Ok(())
}
