//! Tests through the real binary and the public library, in one executable so that it links once.

mod advice;
mod assumptions;
mod bad_input;
mod bmv2;
mod certificate;
mod claims;
mod crossbar;
mod explain;
mod export;
mod extremes;
mod graph;
mod inputs;
mod library;
mod objectives;
mod optimize;
mod outputs;
mod outside_data;
mod picture;
mod plan;
mod program_json;
mod released;
mod report;
mod saved_files;
#[path = "../properties/seeds.rs"]
mod seeds;
mod sizes;
mod solve;
mod steady;
mod steps;
mod stopping;
mod support;
mod tables;
mod tofino;
mod tool_chains;
mod verify;
