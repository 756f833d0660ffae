"""HTTP: the routes, and the process that serves them."""
