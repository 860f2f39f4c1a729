from tfnbhelper.cli.main import main

raise SystemExit(main())
