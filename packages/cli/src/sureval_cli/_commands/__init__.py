"""One module for each command, found by its name. It holds a click command called `command`.

`--help` imports them all, so at the top they import only click and lazy packages
(`import sureval_core as core`). A command returns its exit code, or `None` for 0.
"""
