"""`python -m steerable_search` is `steer`."""

from steerable_search.cli import main

if __name__ == "__main__":
    main(prog_name="steer")
