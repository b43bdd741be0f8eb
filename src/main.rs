fn main() -> std::process::ExitCode {
    flowrun::main()
}
