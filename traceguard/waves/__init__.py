"""From a file to its signals, to blocks of changes, to samples at clock edges."""
