"""`python -m texpipe`."""

from texpipe.cli import main

if __name__ == "__main__":
    main()
