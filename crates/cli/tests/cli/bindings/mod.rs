//! `menshen bindings`.

mod generated;
