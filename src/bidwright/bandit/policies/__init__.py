"""One module or folder for each way to choose."""
