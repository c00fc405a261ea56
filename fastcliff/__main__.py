"""`python -m fastcliff`."""

from fastcliff.cli.app import main

if __name__ == "__main__":
    main()
