//! Inputs that once broke a promise of the gate, and other cases of their kinds.

mod blocking;
mod consent;
mod json;
mod links;
mod protection;
mod records;
mod restarts;
mod settings;
mod tools;
