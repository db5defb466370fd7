"""The pure core: events in, commands out. Start reading at `coordinator`."""
