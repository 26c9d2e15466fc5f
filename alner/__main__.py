from alner.cli import main

main()
