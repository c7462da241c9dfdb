// Reads the file "input" a byte at a time.
use std::io::Read;

fn main() {
    for (offset, byte) in std::fs::File::open("input").unwrap().bytes().enumerate() {
        assert_eq!(byte.unwrap() as usize, offset % 251);
    }
}
