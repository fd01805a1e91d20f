//! The SDK as a plugin's author meets it, with a stand-in for the host.
#![cfg(test)]

mod exports;
mod host_calls;
