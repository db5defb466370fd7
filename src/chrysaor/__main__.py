from chrysaor.ui.cli import main

raise SystemExit(main())
