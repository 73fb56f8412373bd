//! frames_rust N [trap]: allocate and make system calls under closures, iterators and a thread.
use std::collections::BTreeMap;

extern "C" {
    fn raise(signal: i32) -> i32;
}

#[inline(never)]
fn index(count: usize) -> BTreeMap<String, Vec<u32>> {
    (0..count).map(|i| (format!("key {i}"), vec![std::process::id(); i % 7 + 1])).collect()
}

fn main() {
    let count = std::env::args().nth(1).map_or(1, |text| text.parse().unwrap());
    if std::env::args().nth(2).is_some() {
        unsafe { raise(5) };
    } else {
        assert_eq!(std::thread::spawn(move || index(count).len()).join().unwrap(), count);
    }
    assert_eq!(index(count).len(), count);
}
