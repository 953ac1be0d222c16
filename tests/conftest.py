import os
import signal

# A background job inherits the order to ignore Ctrl-C, and would pass it on to those we start.
signal.signal(signal.SIGINT, signal.default_int_handler)
os.environ.pop("SUREVAL_HOME", None)
