//! Takes the place of `js-sys`, whose imports only a browser has.
//!
//! oxc's list of browsers asks it for dates. The bundler never consults that list.

pub struct Date;

macro_rules! never_called {
    ($($name:ident($($input:tt)*) -> $output:ty;)*) => {$(
        pub fn $name($($input)*) -> $output {
            std::process::abort()
        }
    )*};
}

impl Date {
    never_called! {
        now() -> f64;
        new_0() -> Self;
        get_time(&self) -> f64;
        set_time(&self, _: f64) -> f64;
        get_full_year(&self) -> u32;
        get_month(&self) -> u32;
        set_full_year_with_month(&self, _: u32, _: i32) -> f64;
    }
}
