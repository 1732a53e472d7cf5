"""Check each binding against its protocol, on its own clock."""
