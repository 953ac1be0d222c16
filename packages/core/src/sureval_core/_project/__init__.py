"""The project file, and the operations on a whole project."""
