"""Elaborate rule text with pyslang, and lower it to our own tree.

No pyslang object leaves this package: one that outlives its compilation crashes the interpreter.
"""
