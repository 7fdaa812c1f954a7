// One call through `dyn Trait`, to one of two methods.
use std::hint::black_box;

trait Animal {
    fn legs(&self, weight: u64) -> u64;
}

struct Dog;
struct Hen;

impl Animal for Dog {
    fn legs(&self, weight: u64) -> u64 {
        weight.wrapping_mul(5) + 4
    }
}

impl Animal for Hen {
    fn legs(&self, weight: u64) -> u64 {
        weight / 3 + 2
    }
}

#[inline(never)]
fn count(animals: &[&dyn Animal]) -> u64 {
    let mut sum = 0;
    for animal in animals {
        sum = animal.legs(sum);
    }
    sum
}

fn main() {
    let animals: [&dyn Animal; 4] = [&Dog, &Dog, &Dog, &Hen];
    for _ in 0..100 {
        black_box(count(black_box(&animals)));
    }
}
