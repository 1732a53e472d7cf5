"""What each built-in protocol needs beyond its pack: a module with a `FAMILY`.

A pack's `bus` attribute is the name of the module. Nothing outside this folder has to know of it.
"""
