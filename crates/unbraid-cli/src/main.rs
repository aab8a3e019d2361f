//! The `unbraid` binary.

/// It uses huge pages and keeps freed ones a while, where the system's allocator would map each large array anew.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    unbraid_cli::run(std::env::args_os()).into()
}
