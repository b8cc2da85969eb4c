"""``python -m mapopt``."""

from mapopt.cli import main

if __name__ == "__main__":
    main()
