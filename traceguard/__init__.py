from traceguard.waves.trace import load
