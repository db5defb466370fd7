"""Each module has `table(bench)`, which measures one table of docs/performance.md."""
