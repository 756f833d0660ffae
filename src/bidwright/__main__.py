"""`python -m bidwright`."""

from bidwright.cli.app import main

main()
