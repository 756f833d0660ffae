"""The `bidwright` command: option parsing, with no logic of its own."""
