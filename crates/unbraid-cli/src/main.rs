//! The `unbraid` binary.

fn main() -> std::process::ExitCode {
    unbraid_cli::run(std::env::args_os()).into()
}
