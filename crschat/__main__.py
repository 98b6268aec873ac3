from crschat.cli.app import main

main()
