// The same shop in Rust: it prices orders through a trait object.
// usage: shop [MILLIONS OF ORDERS]
use std::hint::black_box;

trait Pricing {
    fn cents(&self, amount: u64) -> u64;
}

struct PerPiece;
struct ByWeight;

impl Pricing for PerPiece {
    fn cents(&self, amount: u64) -> u64 {
        amount * 199
    }
}

impl Pricing for ByWeight {
    fn cents(&self, amount: u64) -> u64 {
        20 + amount * 85
    }
}

fn main() {
    let mut price_list: [&dyn Pricing; 64] = [&PerPiece; 64];
    price_list[0] = &ByWeight;
    let price_list = black_box(&price_list);
    let millions = std::env::args().nth(1).map_or(200, |text| text.parse().expect("a number"));
    let mut takings = 0;
    for order in 0..millions * 1_000_000u64 {
        takings += price_list[order as usize % 64].cents(1 + order % 4);
    }
    println!("{takings} cents");
}
