//! How much one template may ask for. minijinja's fuel bounds its steps, but not its values.

use std::io;

use minijinja::value::{DynObject, ValueKind};
use minijinja::{Error, ErrorKind, State, Value};

use super::scope::Records;
use super::syntax;

/// Instructions that one rendering may take: room to scan a large data file, but not to spin.
pub const FUEL: u64 = 5_000_000;
const LONGEST_OUTPUT_MIB: usize = 8;
/// minijinja compiles a chain of operators by recursion, so a long enough one overflows the stack.
const MOST_OPERATORS: usize = 500;
const MOST_ITEMS: u64 = 1_000_000;
const DEEPEST: usize = 100;
const ITEMS_PER_FUEL: u64 = 8;

pub fn check_text(text: &str) -> Result<(), Error> {
    let why = if text.len() > MOST_OPERATORS
        && syntax::operators(text).any(|count| count > MOST_OPERATORS)
    {
        format!("a tag may have {MOST_OPERATORS} operators at most")
    } else if text.matches("elif").count() > MOST_OPERATORS {
        format!("it may have {MOST_OPERATORS} of `elif` at most")
    } else {
        return Ok(());
    };
    Err(Error::new(ErrorKind::SyntaxError, why))
}

/// The filter for what `set` keeps. Joining, repeating and nesting lists cost next to no fuel,
/// so a loop could otherwise grow one until memory or the stack ran out.
pub fn bounded(state: &State, value: Value, is_for_a_field: bool) -> Result<Value, Error> {
    let namespace = minijinja::functions::namespace(None)?;
    let barred = namespace.as_object().filter(|_| is_for_a_field).map(DynObject::type_name);
    let mut items = 0;
    count(&value, DEEPEST, barred, &mut items)?;
    state.consume_fuel(items / ITEMS_PER_FUEL)?;
    // A lazy list holds the one that it was made from, and that one the one before.
    Ok(if value.kind() == ValueKind::Iterable { value.try_iter()?.collect() } else { value })
}

fn count(value: &Value, levels: usize, barred: Option<&str>, items: &mut u64) -> Result<(), Error> {
    if value.as_object().is_some_and(|object| Some(object.type_name()) == barred) {
        let why = "it puts a namespace in a namespace, which could then hold itself";
        return Err(Error::new(ErrorKind::InvalidOperation, why));
    }
    let is_from_a_file = value.downcast_object_ref::<Records>().is_some();
    let parts = value.as_object().filter(|_| !is_from_a_file).and_then(|all| all.try_iter_pairs());
    for (key, part) in parts.into_iter().flatten() {
        *items += 1;
        if *items > MOST_ITEMS || levels == 0 {
            let why = format!("it sets a value of over {MOST_ITEMS} items or {DEEPEST} levels");
            return Err(Error::new(ErrorKind::InvalidOperation, why));
        }
        count(&key, levels - 1, barred, items)?;
        count(&part, levels - 1, barred, items)?;
    }
    Ok(())
}

/// Fails once a template's output is too long.
#[derive(Default)]
pub struct Capped<W> {
    pub output: W,
    length: usize,
}

pub fn too_long() -> Error {
    Error::new(ErrorKind::WriteFailure, format!("it gives over {LONGEST_OUTPUT_MIB} MiB"))
}

impl<W: io::Write> io::Write for Capped<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.length += bytes.len();
        if self.length > LONGEST_OUTPUT_MIB << 20 {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.output.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
