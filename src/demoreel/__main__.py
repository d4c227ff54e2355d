from demoreel.cli import main

main()
