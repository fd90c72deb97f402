"""The program's entry point."""


def start() -> int:
    try:
        from wavelane.cli import run

        return run()
    except KeyboardInterrupt:  # It can come while the command line is still being imported.
        return 130


if __name__ == "__main__":
    raise SystemExit(start())
