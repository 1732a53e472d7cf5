from traceguard.cli import main

main()
