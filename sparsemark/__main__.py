from sparsemark.cli import main

main()
