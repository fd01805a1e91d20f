//! Runs a script and then an expression, and prints the expression's text.

#[path = "../../../guests/js-engine/src/regex.rs"]
mod regex;

use rquickjs::{Context, Runtime};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, file, expression] = &Vec::from_iter(std::env::args())[..] else {
        return Err("usage: bench-quickjs FILE EXPRESSION".into());
    };
    let source = format!("{};\n{expression}", std::fs::read_to_string(file)?);
    let result: String = Context::full(&Runtime::new()?)?.with(|ctx| ctx.eval(source))?;
    println!("{result}");
    Ok(())
}
