//! The standard gates, with a real component that was built without the SDK.

mod files;
mod limits;
mod network;
mod output;
mod sizes;
mod store;
