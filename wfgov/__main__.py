from wfgov.cli import main

main()
