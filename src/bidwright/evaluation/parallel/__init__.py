"""Running campaigns side by side, on cores or a cluster, each process with only its part of the log."""
