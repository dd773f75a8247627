from gampo.daemon.cli import main

main()
