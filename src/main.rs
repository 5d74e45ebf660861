fn main() -> std::process::ExitCode {
    sqlherd::cli::main()
}
