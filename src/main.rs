//! ebb builds software from source, once for each CPU, and writes modules for it.
//!
//! docs/architecture.md says which module may import which.

// Plain values.
mod access;
mod arch;
mod checksum;
mod embedded;
mod env;
mod error;
mod event;
mod files;
mod heap;
mod limits;
mod rehearsal;
mod text;
mod threads;
mod version;

// The model, and single mechanisms.
mod archive;
mod elf;
mod lua;
mod platform;
mod process;
mod recipe;

// Services.
mod description;
mod easyblock;
mod easybuild;
mod modulefile;
mod source;
mod toolchain;

// What earlier releases stored.
mod migration;

// Install trees.
mod store;

// Keeping an install to its CPU.
mod audit;
mod emulate;
mod wrapper;

// From files to a plan, and from one job to an install.
mod build;
mod load;
mod plan;
mod sbom;

// Running or exporting a plan.
mod cache;
mod image;
mod schedule;

// What a user can ask for.
mod ops;

// The user's side.
mod cli;
mod config;
mod ui;

fn main() -> std::process::ExitCode {
    std::panic::set_hook(Box::new(report_fault));
    wrapper::intercept().or_else(build::intercept).unwrap_or_else(cli::main)
}

/// Ends the process at once, so that no other thread waits for the one that failed. Transactions survive that.
fn report_fault(fault: &std::panic::PanicHookInfo) {
    let place = fault.location().map(|place| format!("at {place}"));
    let error = error::Error::new(format!("a fault in ebb itself: {}", fault.payload_as_str().unwrap_or("unknown")));
    ui::error(&error.details(place).help("no install was harmed; please report this with the command that you ran"));
    std::process::exit(error::Exit::Other as i32);
}
