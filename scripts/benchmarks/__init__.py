"""Each module here that defines `run(bench: Bench) -> None` is a benchmark."""
