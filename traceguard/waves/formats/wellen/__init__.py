"""FST and GHW files, which pywellen decodes."""
