"""Records, protocols and errors shared by the sureval packages."""
