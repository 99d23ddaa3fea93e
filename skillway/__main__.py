from skillway.cli import main

main()
