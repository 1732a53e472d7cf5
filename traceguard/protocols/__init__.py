"""What a protocol is: its pack of rules, and the Python that follows its transactions."""
