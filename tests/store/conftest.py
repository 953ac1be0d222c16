from support.runs import folder

__all__ = ["folder"]
