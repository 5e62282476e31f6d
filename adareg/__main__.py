from adareg.cli import main

main()
