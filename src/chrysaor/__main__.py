from chrysaor.ui.cli import main

main()
