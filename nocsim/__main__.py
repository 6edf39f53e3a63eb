"""`python -m nocsim`."""

from nocsim.cli import main

main()
