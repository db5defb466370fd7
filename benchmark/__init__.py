"""Times Chrysaor beside other engines. See docs/performance.md."""
