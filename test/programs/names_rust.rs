// Calls shop::price 7 times, and shop::twice once for each of two types.
mod shop {
    #[inline(always)]
    fn note<T>(value: &T) -> T {
        unsafe { std::ptr::read_volatile(value) }
    }

    #[inline(never)]
    pub fn price(value: u32) -> u32 {
        note(&value) + 1
    }

    #[inline(never)]
    pub fn twice<T: Copy + std::ops::Add<Output = T>>(value: T) -> T {
        note(&value) + value
    }
}

fn main() {
    let sum: u32 = (0..7).map(shop::price).sum();
    println!("{} {}", shop::twice(sum), shop::twice(sum as f64));
}
