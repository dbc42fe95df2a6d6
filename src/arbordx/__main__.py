from arbordx.cli import main

main()
