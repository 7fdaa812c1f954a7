"""sprofd's benchmarks. docs/performance.md gives their methods; rules.mk runs them."""
